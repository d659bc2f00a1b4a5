#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

namespace warpdiff {

// One number for each dimension of a tensor: its shape, its strides, or the coordinates of an element.
class Extents {
 public:
  static constexpr std::size_t kMostDimensions = 8;

  constexpr Extents() = default;

  // These take any integers, so that `{rows, 4}` needs no casts.
  template <class... Integers, std::enable_if_t<(std::is_integral_v<Integers> && ...), int> = 0>
  constexpr Extents(Integers... numbers) : rank_(sizeof...(Integers)), numbers_{static_cast<std::size_t>(numbers)...} {
    static_assert(sizeof...(Integers) <= kMostDimensions, "a tensor has at most 8 dimensions");
  }
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Extents(const std::vector<Integer>& numbers) {
    for (const Integer number : numbers) push_back(static_cast<std::size_t>(number));
  }

  // A number past the last dimension is only counted. The library then refuses the shape.
  constexpr void push_back(std::size_t number) {
    if (rank_ < kMostDimensions) numbers_[rank_] = number;
    ++rank_;
  }

  constexpr std::size_t rank() const { return rank_; }
  constexpr std::size_t operator[](std::size_t dimension) const { return numbers_[dimension]; }
  constexpr std::size_t& operator[](std::size_t dimension) { return numbers_[dimension]; }
  constexpr const std::size_t* begin() const { return numbers_; }
  constexpr const std::size_t* end() const { return numbers_ + (rank_ < kMostDimensions ? rank_ : kMostDimensions); }

  // The number of elements in a tensor of this shape.
  constexpr std::size_t count() const {
    std::size_t product = 1;
    for (const std::size_t number : *this) product *= number;
    return product;
  }

  friend constexpr bool operator==(const Extents& a, const Extents& b) {
    const std::size_t* other = b.begin();
    for (const std::size_t number : a) {
      if (number != *other++) return false;
    }
    return a.rank_ == b.rank_;
  }
  friend constexpr bool operator!=(const Extents& a, const Extents& b) { return !(a == b); }

 private:
  std::size_t rank_ = 0;
  std::size_t numbers_[kMostDimensions] = {};  // NOLINT(modernize-avoid-c-arrays): targets need not parse <array>
};

}  // namespace warpdiff
