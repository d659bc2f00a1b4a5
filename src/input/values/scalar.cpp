#include "input/values/scalar.hpp"

#include <emmintrin.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "input/values/decimal.hpp"

namespace warpdiff::input {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

// These stand in for ldexp, ilogb and llrint, which cost a call for each element of an array.
constexpr int kDoubleBias = 1023;
double power_of_two(int exponent) { return std::bit_cast<double>(static_cast<Bits>(exponent + kDoubleBias) << 52); }
int exponent_of(double value) { return static_cast<int>(std::bit_cast<Bits>(value) >> 52 & 0x7ff) - kDoubleBias; }
std::int64_t nearest_integer(double value) { return _mm_cvtsd_si64(_mm_set_sd(value)); }

// The floats that are narrower than any of C++'s. e4m3 has no infinity, and a single NaN of each sign.
struct SmallFloat {
  explicit SmallFloat(Scalar scalar)
      : fraction_bits(static_cast<int>(traits(scalar).fraction_bits)),
        sign(sign_bit(scalar)),
        bias(static_cast<int>(low_bits(width_of(scalar) - 2 - fraction_bits))),
        has_infinity(scalar != Scalar::e4m3),
        overflow(has_infinity ? (sign - 1) & ~low_bits(fraction_bits) : sign - 1) {}

  double decode(Bits bits) const {
    const Bits magnitude = bits & (sign - 1);
    const int exponent = static_cast<int>(magnitude >> fraction_bits);
    const Bits significand = (magnitude & low_bits(fraction_bits)) | Bits{exponent != 0} << fraction_bits;
    double value = static_cast<double>(significand) * power_of_two(std::max(exponent, 1) - bias - fraction_bits);
    if (magnitude >= overflow) value = magnitude == overflow && has_infinity ? INFINITY : NAN;
    return (bits & sign) != 0 ? -value : value;
  }

  Bits encode(double value) const {
    const Bits signed_zero = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) return signed_zero | overflow | Bits{1} << (fraction_bits - 1);
    const Bits largest = has_infinity ? overflow : overflow - 1;
    if (std::isinf(value)) return signed_zero | largest;
    const int exponent = std::clamp(exponent_of(value), 1 - bias, bias + 2);
    const double scaled = std::min(std::fabs(value) * power_of_two(fraction_bits - exponent), 0x1p32);
    const auto significand = static_cast<Bits>(nearest_integer(scaled));
    return signed_zero | std::min((static_cast<Bits>(exponent + bias - 1) << fraction_bits) + significand, largest);
  }

  int fraction_bits;
  Bits sign;
  int bias;
  bool has_infinity;
  Bits overflow;  // the first magnitude that is not finite
};

}  // namespace

Number to_number(Scalar scalar, Bits bits) {
  if (scalar == Scalar::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (scalar == Scalar::f64) return std::bit_cast<double>(bits);
  if (is_float(scalar)) return SmallFloat(scalar).decode(bits);
  return traits(scalar).is_signed ? static_cast<Number>(sign_extend(bits, width_of(scalar)))
                                  : static_cast<Number>(bits);
}

Bits from_integer(Scalar scalar, std::int64_t number) {
  if (is_float(scalar)) return from_number(scalar, static_cast<Number>(number));
  const Bits mask = scalar == Scalar::boolean ? 1 : low_bits(width_of(scalar));
  if (!traits(scalar).is_signed) return number < 0 ? 0 : std::min(static_cast<Bits>(number), mask);
  const auto highest = static_cast<std::int64_t>(mask >> 1);
  return static_cast<Bits>(std::clamp(number, -highest - 1, highest)) & mask;
}

Bits from_double(Scalar scalar, double number) {
  if (scalar == Scalar::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (is_float(scalar) || !(std::fabs(number) < 0x1p62)) return from_number(scalar, number);
  return from_integer(scalar, nearest_integer(number));
}

Bits from_number(Scalar scalar, Number number) {
  if (scalar == Scalar::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (scalar == Scalar::f64) return std::bit_cast<Bits>(static_cast<double>(number));
  if (is_float(scalar)) return SmallFloat(scalar).encode(static_cast<double>(number));
  if (std::isnan(number)) return 0;
  if (const auto narrow = static_cast<double>(number); narrow == number && std::fabs(narrow) < 0x1p62)
    return from_integer(scalar, nearest_integer(narrow));
  const Bits mask = scalar == Scalar::boolean ? 1 : low_bits(width_of(scalar));
  const Number lowest = to_number(scalar, from_ordinal(scalar, 0));
  const Number whole = std::clamp(std::rint(number), lowest, to_number(scalar, from_ordinal(scalar, mask)));
  return (whole < 0 ? static_cast<Bits>(static_cast<std::int64_t>(whole)) : static_cast<Bits>(whole)) & mask;
}

std::string format_scalar(Scalar scalar, Bits bits) {
  if (scalar == Scalar::boolean && bits <= 1) return bits != 0 ? "true" : "false";
  if (scalar == Scalar::f64) return fmt::format("{}", std::bit_cast<double>(bits));
  if (is_float(scalar)) {
    const Number number = to_number(scalar, bits);
    const bool is_fraction = scalar != Scalar::f32 && std::isfinite(number) && number != std::trunc(number);
    if (is_fraction) return fmt::format("{}", (number < 0 ? -1 : 1) * shortest_decimal(scalar, bits).value());
    return fmt::format("{}", static_cast<float>(number));
  }
  return traits(scalar).is_signed ? std::to_string(sign_extend(bits, width_of(scalar))) : std::to_string(bits);
}

}  // namespace warpdiff::input
