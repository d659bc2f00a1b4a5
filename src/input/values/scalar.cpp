#include "input/values/scalar.hpp"

#include <emmintrin.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "input/values/decimal.hpp"
#include "support/float_formats.hpp"

namespace warpdiff::input {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

// llrint, without a call into the maths library for each element of an array.
std::int64_t nearest_integer(double value) { return _mm_cvtsd_si64(_mm_set_sd(value)); }

// Calls `convert` with the format of a float that is narrower than f32. Once inlined, each call has a constant format.
template <class Convert>
[[gnu::flatten]] auto with_narrow_format(Scalar scalar, Convert convert) {
  switch (scalar) {
    case Scalar::f16: return convert(floats::kF16);
    case Scalar::bf16: return convert(floats::kBf16);
    case Scalar::e5m2: return convert(floats::kE5m2);
    default: return convert(floats::kE4m3);
  }
}

double from_narrow_float(Scalar scalar, Bits bits) {
  return with_narrow_format(
      scalar, [&](floats::Format format) { return floats::widened(static_cast<std::uint32_t>(bits), format); });
}

// Unlike a GPU's conversion, this makes the usual quiet NaN and keeps its sign. e4m3 has no infinity, so it saturates.
Bits to_narrow_float(Scalar scalar, double value) {
  return with_narrow_format(scalar, [&](floats::Format format) -> Bits {
    if (!std::isnan(value))
      return floats::narrowed(value, format, floats::Rounding::to_even, /*stays_finite=*/!format.has_infinity);
    const Bits quiet_nan = (format.largest() + 1) | Bits{1} << (format.fraction_bits - 1);
    return std::signbit(value) ? format.sign() | quiet_nan : quiet_nan;
  });
}

}  // namespace

Number to_number(Scalar scalar, Bits bits) {
  if (scalar == Scalar::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (scalar == Scalar::f64) return std::bit_cast<double>(bits);
  if (is_float(scalar)) return from_narrow_float(scalar, bits);
  return traits(scalar).is_signed ? static_cast<Number>(sign_extend(bits, width_of(scalar)))
                                  : static_cast<Number>(bits);
}

Bits from_integer(Scalar scalar, std::int64_t number) {
  if (scalar == Scalar::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(number));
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
  if (is_float(scalar)) return to_narrow_float(scalar, static_cast<double>(number));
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
