#include "input/scalar.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "input/decimal.hpp"

namespace warpdiff::input {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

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
    double value = std::ldexp(static_cast<double>(significand), std::max(exponent, 1) - bias - fraction_bits);
    if (magnitude >= overflow) value = magnitude == overflow && has_infinity ? INFINITY : NAN;
    return (bits & sign) != 0 ? -value : value;
  }

  Bits encode(double value) const {
    const Bits signed_zero = std::signbit(value) ? sign : 0;
    if (std::isnan(value)) return signed_zero | overflow | Bits{1} << (fraction_bits - 1);
    const Bits largest = has_infinity ? overflow : overflow - 1;
    if (std::isinf(value)) return signed_zero | largest;
    const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
    const auto significand = static_cast<Bits>(std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent)));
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

Bits from_number(Scalar scalar, Number number) {
  if (scalar == Scalar::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (scalar == Scalar::f64) return std::bit_cast<Bits>(static_cast<double>(number));
  if (is_float(scalar)) return SmallFloat(scalar).encode(static_cast<double>(number));
  if (std::isnan(number)) return 0;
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
