// Converts between double and the float types that C++ lacks: f16, bf16, tf32 and the two kinds of fp8. A double holds
// each of their values exactly. Both saved inputs and the simulator's results depend on every bit of these conversions.
//
// The functions are inline because they run once for each element of an array, and for each lane of a warp.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace warpdiff::floats {

// The layout of a binary float: a sign bit, then the exponent, then the fraction.
struct Format {
  std::uint8_t exponent_bits = 0;
  std::uint8_t fraction_bits = 0;
  bool has_infinity = true;  // without one, only the magnitude that has every bit set is a NaN

  unsigned width() const { return 1 + exponent_bits + fraction_bits; }
  int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }  // of a normal number

  // Bit patterns: the sign bit, the NaN that has all other bits set, and the largest finite number.
  std::uint32_t sign() const { return 1U << (width() - 1); }
  std::uint32_t nan() const { return sign() - 1; }
  std::uint32_t largest() const { return has_infinity ? nan() - (1U << fraction_bits) : nan() - 1; }

  bool operator==(const Format&) const = default;
};

inline constexpr Format kF16{.exponent_bits = 5, .fraction_bits = 10};
inline constexpr Format kBf16{.exponent_bits = 8, .fraction_bits = 7};
inline constexpr Format kTf32{.exponent_bits = 8, .fraction_bits = 10};
inline constexpr Format kE5m2{.exponent_bits = 5, .fraction_bits = 2};
inline constexpr Format kE4m3{.exponent_bits = 4, .fraction_bits = 3, .has_infinity = false};

enum class Rounding : std::uint8_t { to_even, toward_zero, down, up, ties_away };

// These two do the work of ldexp and ilogb for normal doubles, without a call into the maths library.
inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}
inline int exponent_of(double value) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023;
}

// Whether a magnitude rounds up. `rest` is the part that does not fit, in units of the last place.
inline bool rounds_away_from_zero(Rounding rounding, bool is_negative, double rest, bool is_odd) {
  switch (rounding) {
    case Rounding::to_even: return rest > 0.5 || (rest == 0.5 && is_odd);
    case Rounding::ties_away: return rest >= 0.5;
    case Rounding::down: return rest > 0 && is_negative;
    case Rounding::up: return rest > 0 && !is_negative;
    default: return false;
  }
}

// The value of the lowest `format.width()` bits. A NaN keeps its sign, but not its payload.
inline double widened(std::uint32_t bits, Format format) {
  const std::uint32_t magnitude = bits & format.nan();
  const int binade = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
  const std::uint32_t units = magnitude - (binade << format.fraction_bits);
  double value = units * power_of_two(format.least_exponent() + binade - format.fraction_bits);
  if (magnitude > format.largest()) value = format.has_infinity && magnitude == format.largest() + 1 ? INFINITY : NAN;
  return (bits & format.sign()) != 0 ? -value : value;
}

// The bits of the rounded value, whatever the host's rounding mode is. Every NaN becomes `format.nan()`. A value that
// overflows becomes infinite, or NaN in a format without infinity; with `stays_finite`, the largest finite number.
inline std::uint32_t narrowed(double value, Format format, Rounding rounding, bool stays_finite = false) {
  if (std::isnan(value)) return format.nan();
  const bool is_negative = std::signbit(value);
  std::uint64_t magnitude = format.largest() + 1;
  if (!std::isinf(value)) {
    const int exponent = std::max(exponent_of(value), format.least_exponent());
    const double units = std::fabs(value) * power_of_two(format.fraction_bits - exponent);
    const auto whole = static_cast<std::uint32_t>(units);
    magnitude = (static_cast<std::uint64_t>(exponent - format.least_exponent()) << format.fraction_bits) + whole;
    magnitude += rounds_away_from_zero(rounding, is_negative, units - whole, whole % 2 != 0) ? 1 : 0;
    // A mode that only rounds this sign towards zero cannot reach infinity.
    if (!rounds_away_from_zero(rounding, is_negative, /*rest=*/1, /*is_odd=*/false)) stays_finite = true;
  }
  magnitude = std::min<std::uint64_t>(magnitude, format.largest() + (stays_finite ? 0 : 1));
  return static_cast<std::uint32_t>(magnitude) | (is_negative ? format.sign() : 0);
}

}  // namespace warpdiff::floats
