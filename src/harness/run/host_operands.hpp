#pragma once

#include <vector>

#include "input/mutate/operands.hpp"

namespace warpdiff::harness {

// From now on, the comparisons that Clang has instrumented add their operands there. Null ends that.
void trace_host_operands(std::vector<input::Operands>* operands);

}  // namespace warpdiff::harness
