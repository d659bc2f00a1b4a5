#include "devices/sim/instructions/narrow_floats.hpp"

#include <algorithm>

namespace warpdiff::sim {
namespace {

Format half_format(Mode mode) { return mode.has(kBfloat) ? kBf16 : kF16; }

bool rounds_outward(Rounding rounding, bool is_negative, double rest, bool is_odd) {
  switch (rounding) {
    case Rounding::to_even: return rest > 0.5 || (rest == 0.5 && is_odd);
    case Rounding::ties_away: return rest >= 0.5;
    case Rounding::down: return rest > 0 && is_negative;
    case Rounding::up: return rest > 0 && !is_negative;
    default: return false;
  }
}

}  // namespace

Format format_of(ptx::Type type) {
  if (type.name.starts_with("f16")) return kF16;
  if (type.name.starts_with("bf16")) return kBf16;
  if (type.name == "tf32") return kTf32;
  if (type.name == "e5m2x2") return {5, 2};
  if (type.name == "e4m3x2") return {4, 3, false};
  throw unknown_type(type);
}

double widened(std::uint32_t bits, Format format) {
  const std::uint32_t magnitude = bits & format.nan();
  const int binade = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
  const std::uint32_t units = magnitude - (binade << format.fraction_bits);
  double value = units * power_of_two(format.least_exponent() + binade - format.fraction_bits);
  if (magnitude > format.largest()) value = format.has_infinity && magnitude == format.largest() + 1 ? INFINITY : NAN;
  return (bits & format.sign()) != 0 ? -value : value;
}

std::uint32_t narrowed(double value, Format format, Rounding rounding, bool stays_finite) {
  if (std::isnan(value)) return format.nan();
  const bool is_negative = std::signbit(value);
  std::uint64_t magnitude = format.largest() + 1;
  if (!std::isinf(value)) {
    const int exponent = std::max(std::ilogb(value), format.least_exponent());
    const double units = std::fabs(value) * power_of_two(format.fraction_bits - exponent);
    const auto whole = static_cast<std::uint32_t>(units);
    magnitude = (static_cast<std::uint64_t>(exponent - format.least_exponent()) << format.fraction_bits) + whole;
    if (rounds_outward(rounding, is_negative, units - whole, whole % 2 != 0)) ++magnitude;
    if (!rounds_outward(rounding, is_negative, 1, false)) stays_finite = true;
  }
  magnitude = std::min<std::uint64_t>(magnitude, format.largest() + (stays_finite ? 0 : 1));
  return static_cast<std::uint32_t>(magnitude) | (is_negative ? format.sign() : 0);
}

// The product is exact. An inexact sum is rounded to odd, so that it cannot pass for a tie.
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
  // Doubled, it rounds as if exponents had no lower limit: see `finished`.
  const bool is_tiny = (narrowed(2 * value, format, Rounding::to_even) & format.nan()) >> format.fraction_bits < 2;
  return is_tiny ? bits & format.sign() : bits;
}

}  // namespace warpdiff::sim
