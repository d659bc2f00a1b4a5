#pragma once

#include "devices/sim/instructions/float_modes.hpp"

namespace warpdiff::sim {

inline constexpr std::uint32_t kRoundToInteger = kFirstFreeModeBit;  // in the Mode of a cvt: round to an integer

// A vector handler for one of the commonest forms of cvt that involve a float, or null.
Handler common_conversion(ptx::Type to, ptx::Type from, Mode mode);

}  // namespace warpdiff::sim
