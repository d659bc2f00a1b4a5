// How a tensor core of sm_90 adds products, which differs from IEEE 754. Each product is exact. All terms are then cut
// off 25 bits below the largest exponent among them, and only the total is normalised.
#pragma once

#include <span>

#include "devices/sim/instructions/narrow_floats.hpp"

namespace warpdiff::sim {

inline constexpr Format kF32{8, 23};

// A number, and the exponent that its encoding has: a subnormal is not normalised.
struct TensorTerm {
  TensorTerm() = default;
  TensorTerm(double number, Format format);

  double value;
  int exponent;
};

// sum + a[0] * b[0] + a[1] * b[1] + ..., in the accumulator's format, which is f32 or f16.
double tensor_sum(double sum, Format accumulator, std::span<const TensorTerm> a, std::span<const TensorTerm> b);

}  // namespace warpdiff::sim
