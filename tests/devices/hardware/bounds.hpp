// How far the simulator's result may be from a GPU's, for the instructions that the ISA allows to be approximate.
#pragma once

#include "forms.hpp"

namespace warpdiff::hardware {

// Infinities, NaNs and the sign of a zero must match exactly.
bool is_within_bound(const Form& form, std::uint64_t first_operand, std::uint64_t recorded, std::uint64_t simulated);

}  // namespace warpdiff::hardware
