// Conversions between the bits of f32 and those of f16 and bf16. They have no branches, so loops over them vectorise.
// They round to nearest, with ties to even, and turn every NaN into the one that a GPU gives.
#pragma once

#include <bit>
#include <cstdint>

namespace warpdiff::sim::half_bits {

inline constexpr std::uint32_t kSign = 0x8000'0000;
inline constexpr std::uint32_t kInfinity = 0x7f80'0000;
inline constexpr std::uint16_t kHalfNan = 0x7fff;
inline constexpr std::uint32_t kF16Infinity = 0x7c00;
inline constexpr unsigned kF16Shift = 13;                    // the bits of fraction that f16 lacks
inline constexpr std::uint32_t kF16Bias = (127 - 15) << 23;  // the difference of the exponent biases, at f32's exponent

[[gnu::always_inline]] inline std::uint32_t shifted_and_rounded(std::uint32_t bits, unsigned shift) {
  return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

// Ignores the upper 16 bits.
[[gnu::always_inline]] inline std::uint32_t from_f16(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & kHalfNan;
  const auto subnormal =
      std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F);
  const std::uint32_t finite = magnitude < 0x400 ? subnormal : (magnitude << kF16Shift) + kF16Bias;
  const std::uint32_t number = (magnitude == kF16Infinity ? kInfinity : finite) | (bits << 16 & kSign);
  return magnitude > kF16Infinity ? ~kSign : number;
}

[[gnu::always_inline]] inline std::uint32_t to_f16(std::uint32_t bits) {
  const std::uint32_t magnitude = bits & ~kSign;
  // One ulp of 0.5 equals one ulp of a subnormal f16, so adding 0.5 does the rounding.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  const std::uint32_t unlimited = shifted_and_rounded(magnitude - kF16Bias, kF16Shift);
  const std::uint32_t normal = unlimited < kF16Infinity ? unlimited : kF16Infinity;
  const std::uint32_t rounded = magnitude < std::bit_cast<std::uint32_t>(0x1p-14F) ? subnormal : normal;
  return magnitude > kInfinity ? kHalfNan : rounded | (bits & kSign) >> 16;
}

[[gnu::always_inline]] inline std::uint32_t to_bf16(std::uint32_t bits) {
  return (bits & ~kSign) > kInfinity ? kHalfNan : shifted_and_rounded(bits, 16);
}

}  // namespace warpdiff::sim::half_bits
