#pragma once

#include <vector>

#include "input/mutate/operands.hpp"

namespace warpdiff::harness {

// From now on, each comparison instruction that Clang has instrumented adds its operands to that vector, if this thread
// runs it. Null ends the tracing.
void trace_host_operands(std::vector<input::Operands>* operands);

}  // namespace warpdiff::harness
