// Parses constant expressions (PTX ISA, "Constant Expressions"). They are folded at once, so the tree has only
// literals.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Whether a constant expression begins at the next token. `!p` and `-a` are not constant, since they name registers.
bool at_constant(const Lexer& lexer);

Operand parse_constant(Lexer& lexer);
std::uint64_t parse_integer_constant(Lexer& lexer);

}  // namespace warpdiff::ptx
