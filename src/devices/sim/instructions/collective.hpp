#pragma once

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

// The lane from which each lane of a shfl reads. A value from a lane that takes no part in the shuffle is undefined
// (PTX ISA, "shfl.sync").
struct ShuffleSources {
  std::array<std::uint32_t, kWarpSize> lanes;
  LaneMask in_range;     // lanes whose source is in range; the others keep their own values
  LaneMask taking_part;  // lanes whose source takes part in the shuffle
};

// `lanes` run the op together.
ShuffleSources shuffle_sources(const Op& op, Warp& warp, LaneMask lanes);

}  // namespace warpdiff::sim
