// Finds the registers that a matrix product may take its operands from before anything has written them, such as those
// of an accumulator that lacks its fill_fragment. They are undefined when a warp starts.
//
// Other registers count as defined from the start. Compilers leave many unwritten on purpose, and a warp with an
// undefined register runs slowly.
#pragma once

#include <vector>

#include "devices/sim/decode/decoded_kernel.hpp"

namespace warpdiff::checks::definedness {

struct UnwrittenRegisters {
  const sim::Op* product;  // the first whose operands are computed from them
  std::vector<sim::RegisterRef> registers;
};

std::vector<UnwrittenRegisters> find_unwritten_registers(const sim::DecodedKernel& kernel);

}  // namespace warpdiff::checks::definedness
