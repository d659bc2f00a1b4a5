// What a Domain admits: its sizes, and the values of one component.
#pragma once

#include <algorithm>

#include "input/values/input.hpp"

namespace warpdiff::input {

struct Sizes {
  std::size_t min, max;  // both are multiples of `multiple`
  std::size_t multiple;

  std::size_t clamp(std::size_t size) const {
    const std::size_t inside = std::clamp(size, min, max);
    return multiple == 1 ? inside : inside - inside % multiple;
  }
};

// The sizes that the domain admits. A distinct array cannot have more elements than its range has values.
Sizes restricted_sizes_of(const Domain& domain);
inline Sizes sizes_of(const Domain& domain) {
  if (domain.is_distinct || domain.multiple != 1) return restricted_sizes_of(domain);
  return {.min = domain.min_size, .max = domain.max_size, .multiple = 1};
}

inline bool is_ordered(const Domain& domain) { return domain.is_sorted || domain.is_distinct; }

inline bool omits_small_floats(const Domain& domain) { return domain.omits_denormals || domain.least_magnitude != 0; }

// The values that one component may take. They are either an alphabet, or an interval together with any special values.
// The interval leaves out surrogates if it holds characters, non-multiples if it holds sizes, and perhaps the numbers
// near zero if it holds floats.
class Range {
 public:
  Range(const Domain& domain, std::size_t component_index);

  Scalar scalar() const { return scalar_; }
  Bits low() const { return from_ordinal(scalar_, first_); }
  Bits high() const { return from_ordinal(scalar_, last_); }
  std::uint64_t span() const { return last_ - first_; }  // one less than the count of values
  Bits nth(std::uint64_t offset) const {
    const Bits bits = from_ordinal(scalar_, first_ + offset);
    return is_interval_ ? bits : clamp(bits);
  }

  const std::string_view* alphabet() const { return domain_.alphabet; }
  const Elements& specials() const { return domain_.specials; }
  bool is_size() const { return domain_.is_size; }
  std::uint64_t step() const { return is_size() ? domain_.multiple : 1; }

  // The least magnitude of a float other than zero, or 0 if there is no such rule.
  Bits least_magnitude() const { return least_magnitude_; }
  bool omits_zero() const { return domain_.least_magnitude != 0; }
  bool is_empty() const { return first_ > last_; }

  bool contains(Bits bits) const { return is_interval_ ? spans(bits) : contains_irregular(bits); }

  // A quick test that the range contains every component of the block. It may return false although it does.
  bool surely_contains(ByteView block) const;

  // Whether the range contains every value from `low` to `high`.
  bool covers(Bits low, Bits high) const;

  // A value outside the range becomes the nearest bound. A letter outside the alphabet becomes the next simpler letter
  // inside it, so that shrinking can bisect.
  Bits clamp(Bits bits) const;
  Bits simplest() const;

 private:
  bool spans(Bits bits) const { return ordinal(scalar_, bits) - first_ <= span(); }
  bool contains_irregular(Bits bits) const;
  bool is_too_small(Bits bits) const;
  void omit_small_floats();

  const Domain& domain_;
  Scalar scalar_;
  bool is_interval_;
  std::uint64_t first_ = 0;  // the ordinals of the two bounds
  std::uint64_t last_;
  Bits least_magnitude_ = 0;
};

// Whether every bit pattern of the type is admitted.
inline bool is_unrestricted(const Domain& domain) {
  return domain.low == nullptr && domain.alphabet == nullptr && !is_ordered(domain) && !omits_small_floats(domain) &&
         domain.type.scalar != Scalar::boolean && domain.type.scalar != Scalar::character;
}

// Calls `visit(range, index)` for each component of `count` elements, from element `first` on.
template <class Visit>
void for_each_component(const Domain& domain, std::size_t first, std::size_t count, Visit visit) {
  const std::size_t stride = domain.type.components;
  const std::size_t end = (first + count) * stride;
  for (std::size_t component = 0; component < stride; ++component) {
    const Range range(domain, component);
    for (std::size_t index = first * stride + component; index < end; index += stride) visit(range, index);
  }
}

}  // namespace warpdiff::input
