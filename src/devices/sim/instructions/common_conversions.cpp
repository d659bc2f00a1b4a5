#include "devices/sim/instructions/common_conversions.hpp"

namespace warpdiff::sim {
namespace {

using S32 = std::int32_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;

constexpr U32 kSign = 0x8000'0000;
constexpr U32 kInfinity = 0x7f80'0000;
constexpr U16 kHalfNan = 0x7fff;
constexpr U32 kF16Infinity = 0x7c00;
constexpr unsigned kF16Shift = 13;          // the bits of fraction that f16 lacks
constexpr U32 kF16Bias = (127 - 15) << 23;  // the difference of the exponent biases, at f32's exponent field

// Rounds to nearest, with ties to even.
U32 shifted_and_rounded(U32 bits, unsigned shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

S32 truncated(float value) {
  constexpr float kLimit = 0x1p31F;
  const auto inside = static_cast<S32>(std::fabs(value) < kLimit ? value : 0);
  const S32 unless_too_high = value <= -kLimit ? INT32_MIN : inside;
  return value >= kLimit ? INT32_MAX : unless_too_high;
}

U32 from_f16(U32 bits) {
  const U32 magnitude = bits & kHalfNan;
  const auto subnormal = std::bit_cast<U32>(static_cast<float>(static_cast<S32>(magnitude)) * 0x1p-24F);
  const U32 finite = magnitude < 0x400 ? subnormal : (magnitude << kF16Shift) + kF16Bias;
  const U32 number = (magnitude == kF16Infinity ? kInfinity : finite) | (bits << 16 & kSign);
  return magnitude > kF16Infinity ? ~kSign : number;
}

U16 to_f16(U32 bits) {
  const U32 magnitude = bits & ~kSign;
  // One ulp of 0.5 equals one ulp of a subnormal f16, so adding 0.5 does the rounding.
  const U32 subnormal = std::bit_cast<U32>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<U32>(0.5F);
  const U32 normal = std::min(shifted_and_rounded(magnitude - kF16Bias, kF16Shift), kF16Infinity);
  const U32 rounded = magnitude < std::bit_cast<U32>(0x1p-14F) ? subnormal : normal;
  return magnitude > kInfinity ? kHalfNan : rounded | (bits & kSign) >> 16;
}

U16 to_bf16(U32 bits) { return (bits & ~kSign) > kInfinity ? kHalfNan : shifted_and_rounded(bits, 16); }

}  // namespace

Handler common_conversion(ptx::Type to, ptx::Type from, Mode mode) {
  const auto is = [&](std::string_view to_name, std::string_view from_name, U32 mode_bits = 0) {
    return to.name == to_name && from.name == from_name && mode.bits == mode_bits;
  };
  if (is("f32", "s32")) return vector_handler_of([](S32 a) { return static_cast<float>(a); });
  if (is("f32", "u32")) return vector_handler_of([](U32 a) { return static_cast<float>(a); });
  if (is("f64", "s32")) return vector_handler_of([](S32 a) { return static_cast<double>(a); });
  if (is("f64", "f32")) return vector_handler_of([](float a) { return static_cast<double>(a); });
  if (is("f32", "f64")) return vector_handler_of([](double a) { return static_cast<float>(a); });
  if (is("f32", "f16")) return vector_handler_of([](U16 a) { return from_f16(a); });
  if (is("f16", "f32")) return vector_handler_of([](U32 a) { return to_f16(a); });
  if (is("f32", "bf16")) return vector_handler_of([](U16 a) { return U32{a} << 16; });
  if (is("bf16", "f32")) return vector_handler_of([](U32 a) { return to_bf16(a); });
  if (is("f32", "f32", kSaturate)) return vector_handler_of([](float a) { return saturated(a); });  // in expf
  if (is("s32", "f32", kRoundToInteger | static_cast<U32>(Rounding::toward_zero)))
    return vector_handler_of([](float a) { return truncated(a); });
  return nullptr;
}

}  // namespace warpdiff::sim
