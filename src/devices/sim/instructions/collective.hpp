#pragma once

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

// Where the lanes of a shfl get their values from. What a lane that takes no part gives is undefined (PTX ISA,
// "shfl.sync").
struct ShuffleSources {
  std::array<std::uint32_t, kWarpSize> lanes;
  LaneMask in_range;  // the others keep their own values
  LaneMask taking_part;
};

// `lanes` run the op together.
ShuffleSources shuffle_sources(const Op& op, Warp& warp, LaneMask lanes);

}  // namespace warpdiff::sim
