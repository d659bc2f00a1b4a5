#pragma once

#include "devices/sim/decode/decoded_kernel.hpp"

namespace warpdiff::sim {

// The ids of the registers that are computed from the latest readings of a clock, such as the time that a wait has
// taken. A loop in which only these change makes no progress, and just waits. A register that is also computed from
// itself is left out, since it may count something.
std::vector<std::uint32_t> find_clock_registers(const DecodedKernel& kernel);

}  // namespace warpdiff::sim
