// PTX ISA, "Constant Expressions". They are folded as they are read, so the tree has only literals.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Whether one begins here. `!p` and `-a` do not, since they name registers.
bool at_constant(const Lexer& lexer);

Operand parse_constant(Lexer& lexer);
std::uint64_t parse_integer_constant(Lexer& lexer);

}  // namespace warpdiff::ptx
