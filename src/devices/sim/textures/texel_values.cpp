#include "devices/sim/textures/texel_values.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "support/bytes.hpp"
#include "support/float_formats.hpp"

namespace warpdiff::sim {
namespace {

using devices::TexelFormat;

constexpr floats::Format kF32{.exponent_bits = 8, .fraction_bits = 23};
constexpr int kBelowAllExponents = -200;

std::uint32_t bits_of_float(double value) { return std::bit_cast<std::uint32_t>(static_cast<float>(value)); }

// A NaN keeps its payload.
std::uint32_t float_bits_of_half(std::uint32_t half) {
  const double value = floats::widened(half, floats::kF16);
  return std::isnan(value) ? (half & 0x8000) << 16 | 0x7f80'0000 | (half & 0x3ff) << 13 : bits_of_float(value);
}

// `largest` stands for 1.
std::uint32_t normalised(std::int64_t number, std::int64_t largest) {
  return bits_of_float(static_cast<double>(std::max(number, -largest)) / static_cast<double>(largest));
}

// A NaN keeps what fits of its payload.
std::uint32_t truncated_to_half(float value) {
  if (!std::isnan(value)) return floats::narrowed(value, floats::kF16, floats::Rounding::toward_zero);
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits >> 16 & 0x8000) | 0x7c00 | std::max(bits >> 13 & 0x3ff, 1U);
}

// A value as the filter holds it. Its magnitude is at most 2 to the power of `exponent`.
struct FilterInput {
  double value;
  int exponent;
};

// Each run of eight codes shares an exponent, below which a value has 8 bits.
FilterInput decoded_srgb(std::uint32_t code) {
  static const std::array<FilterInput, 256> all = [] {
    constexpr int kLeastExponent = -6;
    const auto exact = [](unsigned of) {
      const double value = of / 255.0;
      return value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
    };
    std::array<FilterInput, 256> table{};
    for (unsigned index = 0; index < table.size(); ++index) {
      const int exponent = std::max(floats::exponent_of(exact(index | 7)) + 1, kLeastExponent);
      const double unit = floats::power_of_two(exponent - 8);
      table[index] = {std::round(exact(index) / unit) * unit, exponent};
    }
    return table;
  }();
  return all[code];
}

std::uint32_t encoded_srgb(float colour) {
  const double value = std::isnan(colour) ? 0 : std::clamp<double>(colour, 0, 1);
  return std::lround(255 * (value <= 0.0031308 ? 12.92 * value : 1.055 * std::pow(value, 1 / 2.4) - 0.055));
}

FilterInput filter_input_of(ChannelType type, std::uint32_t stored) {
  if (type == ChannelType::srgb8) return decoded_srgb(stored);
  if (type == ChannelType::f32 && (stored & 0x7f80'0000) == 0) stored &= kF32.sign();  // a denormal counts as zero
  const double value = type == ChannelType::f16 ? floats::widened(stored, floats::kF16) : std::bit_cast<float>(stored);
  return {value, std::isnormal(value) ? floats::exponent_of(value) + 1 : kBelowAllExponents};
}

// Within a quad, each value loses its bits that lie more than `width` below the largest exponent that has weight.
// The quads' sums are then rounded down to a common unit, whose exponent moves in steps of four. Every other step is
// exact.
double sum_of_floats(ChannelType type, std::span<const WeightedChannel> texels, int width) {
  std::array<FilterInput, 4 * kMostQuads> inputs;
  std::array<int, kMostQuads> exponents;
  exponents.fill(kBelowAllExponents);
  for (std::size_t index = 0; index < texels.size(); ++index) {
    inputs[index] = filter_input_of(type, texels[index].stored);
    if (texels[index].weight != 0)
      exponents[texels[index].quad] = std::max(exponents[texels[index].quad], inputs[index].exponent);
  }
  std::array<double, kMostQuads> sums;
  sums.fill(-0.0);  // so that a sum is -0 only if all of its terms are
  for (std::size_t index = 0; index < texels.size(); ++index) {
    const WeightedChannel& texel = texels[index];
    const int unit = exponents[texel.quad] - width;
    const double value = std::trunc(inputs[index].value * floats::power_of_two(-unit)) * floats::power_of_two(unit);
    sums[texel.quad] += std::isfinite(value) ? value * texel.weight / kWeightSteps : value;
  }
  const unsigned quads = texels.back().quad + 1;
  if (quads == 1) return sums[0];  // which is a multiple of the unit below
  const double unit = floats::power_of_two(((std::ranges::max(exponents) + 2) & ~3) - width - 10);
  double total = -0.0;
  for (unsigned quad = 0; quad < quads; ++quad) total += std::floor(sums[quad] / unit) * unit;
  return total;
}

std::uint32_t rounded_to_half(double sum) {
  return float_bits_of_half(floats::narrowed(sum, floats::kF16, floats::Rounding::ties_away));
}

std::uint32_t rounded_to_float(double sum) {
  const std::uint32_t bits = floats::narrowed(sum, kF32, floats::Rounding::ties_away);
  return (bits & 0x7f80'0000) == 0 ? bits & kF32.sign() : bits;
}

// In steps of weight. `signed_width` is 0 for unsigned channels.
std::int64_t sum_of_integers(std::span<const WeightedChannel> texels, unsigned signed_width = 0) {
  std::int64_t sum = 0;
  for (const WeightedChannel& texel : texels)
    sum += texel.weight * (signed_width != 0 ? sign_extend(texel.stored, signed_width) : std::int64_t{texel.stored});
  return sum;
}

std::int64_t without_steps(std::int64_t sum) { return (sum + kWeightSteps / 2) >> 8; }

// The colour first loses all but four bits below those of the format. A tie then goes towards zero.
std::uint32_t stored_as_normalised(float colour, unsigned width, bool is_signed) {
  const double value = std::isnan(colour) ? 0 : std::clamp<double>(colour, is_signed ? -1 : 0, 1);
  const unsigned fraction_bits = is_signed ? width - 1 : width;
  const double unit = floats::power_of_two(-static_cast<int>(fraction_bits) - 4);
  const double number = std::trunc(value / unit) * unit * static_cast<double>(low_bits(fraction_bits));
  const auto rounded = static_cast<std::int64_t>(std::copysign(std::ceil(std::fabs(number) - 0.5), number));
  return static_cast<std::uint32_t>(rounded & low_bits(width));
}

}  // namespace

ChannelType channel_type_of(const Texture& texture, unsigned channel) {
  const TexelFormat format = texture.image().format;
  if (channel >= format.channels) return ChannelType::absent;
  if (format.kind == TexelFormat::kFloat) return format.channel_size == 2 ? ChannelType::f16 : ChannelType::f32;
  if (format.channel_size == 4) return ChannelType::word;
  const bool is_byte = format.channel_size == 1;
  const bool is_signed = format.kind == TexelFormat::kSigned;
  if (texture.has(CU_TRSF_READ_AS_INTEGER)) {
    if (!is_signed) return ChannelType::word;
    return is_byte ? ChannelType::s8 : ChannelType::s16;
  }
  if (is_signed) return is_byte ? ChannelType::snorm8 : ChannelType::snorm16;
  if (!is_byte) return ChannelType::unorm16;
  const bool is_alpha = channel != 0 && channel + 1 == format.channels;
  return texture.has(CU_TRSF_SRGB) && !is_alpha ? ChannelType::srgb8 : ChannelType::unorm8;
}

std::uint32_t stored_border(const Texture& texture, unsigned channel) {
  const float colour = texture.sampling.borderColor[channel];
  const unsigned width = 8 * texture.image().format.channel_size;
  switch (channel_type_of(texture, channel)) {
    case ChannelType::srgb8: return encoded_srgb(colour);
    case ChannelType::unorm8:
    case ChannelType::unorm16: return stored_as_normalised(colour, width, /*is_signed=*/false);
    case ChannelType::snorm8:
    case ChannelType::snorm16: return stored_as_normalised(colour, width, /*is_signed=*/true);
    case ChannelType::f16: return truncated_to_half(colour);
    // For a texture that gives integers, the program puts the bits of an integer into the float.
    default: return std::bit_cast<std::uint32_t>(colour) & low_bits(width);
  }
}

std::uint32_t unfiltered_value(ChannelType type, std::uint32_t stored) {
  switch (type) {
    case ChannelType::s8: return static_cast<std::uint32_t>(sign_extend(stored, 8));
    case ChannelType::s16: return static_cast<std::uint32_t>(sign_extend(stored, 16));
    case ChannelType::unorm8: return normalised(stored, UINT8_MAX);
    case ChannelType::unorm16: return normalised(stored, UINT16_MAX);
    case ChannelType::snorm8: return normalised(sign_extend(stored, 8), INT8_MAX);
    case ChannelType::snorm16: return normalised(sign_extend(stored, 16), INT16_MAX);
    case ChannelType::srgb8: return bits_of_float(decoded_srgb(stored).value);
    case ChannelType::f16: return float_bits_of_half(stored);
    default: return stored;
  }
}

// A sum of integers is rounded to a normalised integer of 16 bits.
std::uint32_t filtered_value(ChannelType type, std::span<const WeightedChannel> texels) {
  switch (type) {
    case ChannelType::unorm8: return normalised(without_steps(sum_of_integers(texels) * 0x101), UINT16_MAX);
    case ChannelType::unorm16: return normalised(without_steps(sum_of_integers(texels)), UINT16_MAX);
    case ChannelType::snorm8: {
      const std::int64_t sum = sum_of_integers(texels, 8);
      // Close to sum * 32767 / (127 * 256).
      return normalised(sum + (((sum >> 4) + (sum >> 12) + 4) >> 3), INT16_MAX);
    }
    case ChannelType::snorm16: return normalised(without_steps(sum_of_integers(texels, 16)), INT16_MAX);
    case ChannelType::srgb8: return rounded_to_half(sum_of_floats(type, texels, 8));
    case ChannelType::f16: return rounded_to_half(sum_of_floats(type, texels, 15));
    case ChannelType::f32: return rounded_to_float(sum_of_floats(type, texels, 28));
    default: return unfiltered_value(type, texels.front().stored);  // no texture that gives integers has a filter
  }
}

}  // namespace warpdiff::sim
