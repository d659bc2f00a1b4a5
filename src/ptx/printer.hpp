// Prints a tree as PTX that ptxas accepts. Line information is kept; DWARF sections are not.
#pragma once

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

std::string print(const Module& module);
std::string print(const Instruction& instruction);
std::string print(const Operand& operand);

}  // namespace warpdiff::ptx
