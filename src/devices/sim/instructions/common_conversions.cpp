#include "devices/sim/instructions/common_conversions.hpp"

#include "devices/sim/instructions/half_bits.hpp"

namespace warpdiff::sim {
namespace {

using S32 = std::int32_t;
using U16 = std::uint16_t;
using U32 = std::uint32_t;

using half_bits::from_f16;
using half_bits::to_bf16;
using half_bits::to_f16;

S32 truncated(float value) {
  constexpr float kLimit = 0x1p31F;
  const auto inside = static_cast<S32>(std::fabs(value) < kLimit ? value : 0);
  const S32 unless_too_high = value <= -kLimit ? INT32_MIN : inside;
  return value >= kLimit ? INT32_MAX : unless_too_high;
}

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
  if (is("f16", "f32")) return vector_handler_of([](U32 a) -> U16 { return to_f16(a); });
  if (is("f32", "bf16")) return vector_handler_of([](U16 a) { return U32{a} << 16; });
  if (is("bf16", "f32")) return vector_handler_of([](U32 a) -> U16 { return to_bf16(a); });
  if (is("f16x2", "f32", kPair)) return vector_handler_of([](U32 a, U32 b) { return to_f16(a) << 16 | to_f16(b); });
  if (is("bf16x2", "f32", kPair)) return vector_handler_of([](U32 a, U32 b) { return to_bf16(a) << 16 | to_bf16(b); });
  if (is("f32", "f32", kSaturate)) return vector_handler_of([](float a) { return saturated(a); });  // in expf
  if (is("s32", "f32", kRoundToInteger | static_cast<U32>(Rounding::toward_zero)))
    return vector_handler_of([](float a) { return truncated(a); });
  return nullptr;
}

}  // namespace warpdiff::sim
