#pragma once

#include "sim/warp.hpp"

namespace warpdiff::sim {

// Where a lane of a shfl gets its value from. What a lane that takes no part gives is undefined (PTX ISA, "shfl.sync").
struct ShuffleSource {
  unsigned lane;
  bool is_in_range;  // if not, the lane keeps its own value
  bool takes_part;
};

// `lanes` run the op together.
ShuffleSource shuffle_source(const Op& op, Warp& warp, LaneMask lanes, unsigned lane);

}  // namespace warpdiff::sim
