// Finds the branches that only choose between computations, as those in a maths function do. Such a branch has no
// effect but on the registers that are written before its two sides join.
#pragma once

#include <map>

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// For each such branch of the function, the instructions between it and its join. The pointers are into the function.
std::map<const Instruction*, std::vector<const Instruction*>> find_arithmetic_branches(const Function& function);

}  // namespace warpdiff::ptx
