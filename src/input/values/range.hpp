// What a Domain admits: its sizes, and the values of one component.
#pragma once

#include <algorithm>

#include "input/values/input.hpp"

namespace warpdiff::input {

struct Sizes {
  std::size_t min, max;  // both are multiples
  std::size_t multiple;

  std::size_t clamp(std::size_t size) const {
    const std::size_t inside = std::clamp(size, min, max);
    return multiple == 1 ? inside : inside - inside % multiple;
  }
};

// A distinct array is never longer than its range has values.
Sizes restricted_sizes_of(const Domain& domain);
inline Sizes sizes_of(const Domain& domain) {
  if (domain.is_distinct || domain.multiple != 1) return restricted_sizes_of(domain);
  return {domain.min_size, domain.max_size, 1};
}

inline bool is_ordered(const Domain& domain) { return domain.is_sorted || domain.is_distinct; }

// An interval, less what is not a character or a multiple, and with any special values; or else an alphabet.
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

  bool contains(Bits bits) const { return is_interval_ ? spans(bits) : contains_irregular(bits); }

  // Whether it surely has every component of the block. This is quick, and says no if in doubt.
  bool plainly_holds(ByteView block) const;

  // Whether it has every value from one to the other.
  bool covers(Bits low, Bits high) const;

  // The nearest bound; for a letter outside the alphabet, the next simpler one inside, so that shrinking can bisect.
  Bits clamp(Bits bits) const;
  Bits simplest() const;

 private:
  bool spans(Bits bits) const { return ordinal(scalar_, bits) - first_ <= span(); }
  bool contains_irregular(Bits bits) const;

  const Domain& domain_;
  Scalar scalar_;
  bool is_interval_;
  std::uint64_t first_ = 0;  // ordinals
  std::uint64_t last_;
};

// Whether every bit pattern of the type is admitted.
inline bool is_unrestricted(const Domain& domain) {
  return domain.low == nullptr && domain.alphabet == nullptr && !is_ordered(domain) &&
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
