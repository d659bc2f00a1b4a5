// The parts of the grammar that need no context: instructions and declarations.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Parses from just after the opcode up to and including the semicolon.
void parse_modifiers_and_operands(Lexer& lexer, Instruction& instruction);

Operand parse_operand(Lexer& lexer);

// Whether the next token is a state space.
bool at_declaration(const Lexer& lexer);

// Parses one variable: its state space, type, name, size and initialiser.
Variable parse_variable(Lexer& lexer);

// Parses a declaration with its semicolon. It may have several variables, as `.reg .b32 a, b;` does.
std::vector<Variable> parse_declaration(Lexer& lexer);

}  // namespace warpdiff::ptx
