// How a texture unit turns the bits of texels into a result: conversions, border colours, and the filter's sums.
// The manuals give none of the rounding. It is worked out from the recording in tests/e2e/textures/.
#pragma once

#include <span>

#include "devices/sim/textures/texture_table.hpp"

namespace warpdiff::sim {

constexpr int kWeightSteps = 256;  // a weight has 8 bits of fraction

// What the bits of a channel stand for. A channel that the format lacks is absent, and reads as 0.
enum class ChannelType : std::uint8_t { absent, word, s8, s16, unorm8, unorm16, snorm8, snorm16, srgb8, f16, f32 };

ChannelType channel_type_of(const Texture& texture, unsigned channel);

// The border colour, as the bits that a texel of this texture would hold.
std::uint32_t stored_border(const Texture& texture, unsigned channel);

// The result of a fetch that takes one texel, without the filter.
std::uint32_t unfiltered_value(ChannelType type, std::uint32_t stored);

// The filter sums one quad at a time. A quad is the 2 x 2 texels in one slice of one level.
constexpr unsigned kMostQuads = 4;

struct WeightedChannel {
  std::uint32_t stored;
  std::uint16_t weight;  // of kWeightSteps
  std::uint8_t quad;
};

// The texels come in the order of their quads.
// The weights add up to kWeightSteps. A float that is not finite counts even with the weight 0.
// Even the value of a single texel may differ from its unfiltered value.
std::uint32_t filtered_value(ChannelType type, std::span<const WeightedChannel> texels);

}  // namespace warpdiff::sim
