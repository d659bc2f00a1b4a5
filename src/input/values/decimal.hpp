// Floats as a person writes them.
#pragma once

#include "input/values/scalar.hpp"

namespace warpdiff::input {

// 0.0125 is the significand 125, of 3 digits, with the exponent -2.
struct Decimal {
  std::uint64_t significand = 0;
  int digits = 1;
  int exponent = 0;  // of the first digit

  double value() const;
};

// The magnitude of a finite float, with the fewest digits that still read back as the same float.
Decimal shortest_decimal(Scalar scalar, Bits bits);

}  // namespace warpdiff::input
