// The order of "simpler" that all shrinking follows: a shorter input first, then values nearer zero, draw by draw.
#pragma once

#include <compare>

#include "input/values/input.hpp"

namespace warpdiff::input {

struct Complexity {
  unsigned tier = 0;    // floats only: small whole numbers, then others by their digits, infinities, NaNs
  unsigned decade = 0;  // floats only: how far the first digit is from the units
  std::uint64_t magnitude = 0;
  bool negative = false;

  auto operator<=>(const Complexity&) const = default;
};

// Whole floats below this are easy to read as they are. Among larger ones, 2e+19 is simpler than 1.8446744e+19.
inline constexpr Number kFirstUnreadableWhole = 1e6;

// Letters are ordered from a to z, A to Z and 0 to 9, then the rest of printable ASCII, and then all other bytes.
Complexity complexity(Scalar scalar, Bits bits);

// The inverse of `complexity`, for every type but floats.
Bits with_magnitude(Scalar scalar, std::uint64_t magnitude, bool negative);

constexpr Bits simplest_bits(Scalar scalar) { return is_text(scalar) ? 'a' : 0; }

bool is_simpler(const Input& a, const Input& b);

}  // namespace warpdiff::input
