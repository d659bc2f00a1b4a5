// The one order of "simpler" that shrinking follows: shorter first, then nearer zero, draw by draw.
#pragma once

#include <compare>

#include "input/values/input.hpp"

namespace warpdiff::input {

struct Complexity {
  unsigned tier = 0;    // floats only: plain whole numbers, others by their count of digits, infinities, NaNs
  unsigned decade = 0;  // floats only: how far the first digit is from the units
  std::uint64_t magnitude = 0;
  bool negative = false;

  auto operator<=>(const Complexity&) const = default;
};

// Whole floats below this read well as they are. Of larger ones, 2e+19 reads better than 1.8446744e+19.
inline constexpr Number kFirstUnreadableWhole = 1e6;

// Text runs from a to z, A to Z and 0 to 9, through the rest of printable ASCII, to all other bytes.
Complexity complexity(Scalar scalar, Bits bits);

// The inverse of `complexity`, for every type but floats.
Bits with_magnitude(Scalar scalar, std::uint64_t magnitude, bool negative);

constexpr Bits simplest_bits(Scalar scalar) { return is_text(scalar) ? 'a' : 0; }

bool is_simpler(const Input& a, const Input& b);

}  // namespace warpdiff::input
