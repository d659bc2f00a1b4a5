// Which levels of a mipmapped texture a fetch reads.
#pragma once

#include "devices/sim/textures/sampling.hpp"

namespace warpdiff::sim {

struct MipmapLevel {
  int steps = 0;                // kWeightSteps for each level; the rest is the weight of the next level
  bool is_approximate = false;  // a GPU's level may be a few steps away
};

// Throws an Error for what the simulator does not model.
MipmapLevel mipmap_level_of(const Texture& texture, FetchForm form, const FetchOperands& operands);

}  // namespace warpdiff::sim
