// What a Domain admits, and how a value is made to fit it.
#pragma once

#include <algorithm>

#include "input/input.hpp"

namespace warpdiff::input {

inline constexpr std::size_t kMaxDrawBytes = std::size_t{64} << 20;

// The values that one component of a domain's elements may take.
class Range {
 public:
  Range(const Domain& domain, std::size_t component_index);

  Scalar scalar() const { return scalar_; }
  Bits low() const { return from_ordinal(scalar_, first_); }
  Bits high() const { return from_ordinal(scalar_, last_); }
  std::uint64_t span() const { return last_ - first_; }  // one less than the count of values
  Bits nth(std::uint64_t offset) const { return from_ordinal(scalar_, first_ + offset); }
  const std::string_view* alphabet() const { return alphabet_; }

  bool contains(Bits bits) const {
    if (alphabet_ != nullptr) return alphabet_->find(static_cast<char>(bits)) != std::string_view::npos;
    return ordinal(scalar_, bits) - first_ <= span();
  }

  // The nearest bound; for a letter outside the alphabet, the next simpler one inside, so that shrinking can bisect.
  Bits clamp(Bits bits) const;
  Bits simplest() const;

 private:
  Scalar scalar_;
  std::uint64_t first_ = 0;  // ordinals
  std::uint64_t last_;
  const std::string_view* alphabet_;
};

// Whether every bit pattern of the type is admitted.
inline bool is_unrestricted(const Domain& domain) {
  return domain.low == nullptr && domain.alphabet == nullptr && domain.type.scalar != Scalar::boolean;
}

// Calls `visit(range, index)` for each component of `value`, from element `first_element` on.
template <class Visit>
void for_each_component(const Domain& domain, const Value& value, std::size_t first_element, Visit visit) {
  const std::size_t stride = domain.type.components;
  const std::size_t count = value.component_count();
  for (std::size_t component = 0; component < stride; ++component) {
    const Range range(domain, component);
    for (std::size_t index = first_element * stride + component; index < count; index += stride) visit(range, index);
  }
}

// Throws an Error if the domain is empty or too large, since a target that can draw nothing looks like a pass.
void validate(const Domain& domain);

// Each of these takes a value that has the domain's shape and type.
void take_option(const Domain& domain, std::size_t option, Value& value);
void make_simplest(const Domain& domain, Value& value);

// Clamps its size, padding with the simplest element, and its components. Returns whether it had to.
bool fit(const Domain& domain, Value& value);

// Sets `value` to the nearest thing to `stored` that the domain admits. Returns whether the two differ.
bool adapt(const Domain& domain, const Value& stored, Value& value);

}  // namespace warpdiff::input
