#include "devices/sim/instructions/narrow_floats.hpp"

#include <bit>
#include <cmath>

namespace warpdiff::sim {
namespace {

Format half_format(Mode mode) { return mode.has(kBfloat) ? kBf16 : kF16; }

}  // namespace

Format format_of(ptx::Type type) {
  if (type.name.starts_with("f16")) return kF16;
  if (type.name.starts_with("bf16")) return kBf16;
  if (type.name == "tf32") return kTf32;
  if (type.name == "e5m2x2") return floats::kE5m2;
  if (type.name == "e4m3x2") return floats::kE4m3;
  throw unknown_type(type);
}

// The product is exact in a double. An inexact sum is rounded to odd, so that narrowing cannot mistake it for a tie.
double narrow_fma(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  if (!std::isfinite(sum)) return sum;
  const double lost = std::fabs(product) > std::fabs(c) ? c - (sum - product) : product - (sum - c);
  if (lost == 0 || std::bit_cast<std::uint64_t>(sum) % 2 != 0) return sum;
  return std::nextafter(sum, lost > 0 ? INFINITY : -INFINITY);
}

double half_operand(Mode mode, std::uint32_t bits) {
  const Format format = half_format(mode);
  const bool flushes = mode.has(kFlushToZero) && (bits & format.nan()) >> format.fraction_bits == 0;
  return widened(flushes ? bits & format.sign() : bits, format);
}

std::uint32_t half_result(Mode mode, double value) {
  const Format format = half_format(mode);
  if (mode.has(kSaturate)) value = saturated(value);
  if (mode.has(kRelu) && value <= 0) value = 0;
  const std::uint32_t bits = narrowed(value, format, Rounding::to_even);
  if (!mode.has(kFlushToZero)) return bits;
  // Twice the value rounds as the value would if exponents had no lower limit, which decides whether it is flushed. See
  // `finished` in float_modes.hpp.
  const bool is_tiny = (narrowed(2 * value, format, Rounding::to_even) & format.nan()) >> format.fraction_bits < 2;
  return is_tiny ? bits & format.sign() : bits;
}

}  // namespace warpdiff::sim
