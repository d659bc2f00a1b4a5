#pragma once

#include "devices/sim/instructions/float_modes.hpp"

namespace warpdiff::sim {

// In the Mode of a cvt.
inline constexpr std::uint32_t kRoundToInteger = kFirstFreeModeBit;
inline constexpr std::uint32_t kStaysFinite = kRoundToInteger << 1;
inline constexpr std::uint32_t kPair = kRoundToInteger << 2;  // the result has two elements

// A vector handler for one of the commonest forms of cvt that involve a float, or null.
Handler common_conversion(ptx::Type to, ptx::Type from, Mode mode);

}  // namespace warpdiff::sim
