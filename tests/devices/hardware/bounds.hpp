// How far the simulator may be from a GPU in the approximate forms.
#pragma once

#include "forms.hpp"

namespace warpdiff::hardware {

// An infinity, a NaN or the sign of a zero must be the same.
bool is_within_bound(const Form& form, std::uint64_t first_operand, std::uint64_t recorded, std::uint64_t simulated);

}  // namespace warpdiff::hardware
