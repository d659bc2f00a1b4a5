// Sums and products of f16 and bf16 for all lanes at once. They give the bits that `on_halves` gives.
#pragma once

#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {

// Each is a case of a * b + c. The last two are what a mul and a sub fuse to.
enum class HalfOperation : std::uint8_t { add, sub, mul, fma, product_less_addend, addend_less_product };

// `size` is that of the registers: 4 for pairs. Null if the Mode has .ftz, .sat or .relu.
Handler vector_half_handler(HalfOperation operation, unsigned size, Mode mode);

}  // namespace warpdiff::sim
