#pragma once

#include <set>

#include "devices/sim/decode/symbols.hpp"

namespace warpdiff::sim {

// ptxas may turn a mul and an add or sub into one fma, if neither has a rounding modifier. This function does so where
// the product has no other use, and both ops are in one basic block. `labelled` holds the pcs of the ops that have a
// label.
void fuse_multiplications(std::vector<Op>& ops, const std::set<std::uint32_t>& labelled, Symbols& symbols);

}  // namespace warpdiff::sim
