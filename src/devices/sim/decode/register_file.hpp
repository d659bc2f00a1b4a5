// Lays out a warp's register file, so that it is small enough to stay in the cache, and so that little of it has to be
// cleared when the warp starts.
#pragma once

#include "devices/sim/decode/decoded_kernel.hpp"

namespace warpdiff::sim {

// Gives each register its offset.
void lay_out_registers(DecodedKernel& kernel);

}  // namespace warpdiff::sim
