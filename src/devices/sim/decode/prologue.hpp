#pragma once

#include "devices/sim/decode/program.hpp"

namespace warpdiff::sim {

// Of the ops that every thread begins with, moves those that no block changes to the front, and Program::entry past
// them. A warp then runs them once for all the blocks that it serves.
void gather_prologue(Program& program);

}  // namespace warpdiff::sim
