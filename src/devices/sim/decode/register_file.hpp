// Places rows so that a warp's registers are few enough to stay in the cache, and need not be cleared when it starts.
#pragma once

#include "devices/sim/decode/program.hpp"

namespace warpdiff::sim {

// Gives each row its offset.
void lay_out_registers(Program& program);

}  // namespace warpdiff::sim
