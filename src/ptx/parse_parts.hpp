// The parts of the grammar that need no context: instructions and declarations.
#pragma once

#include "ptx/lexer.hpp"
#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// From just after the opcode through the semicolon.
void parse_modifiers_and_operands(Lexer& lexer, Instruction& instruction);

Operand parse_operand(Lexer& lexer);

// Whether the next token is a state space.
bool at_declaration(const Lexer& lexer);

// From the state space through one name, with its size and initialiser.
Variable parse_variable(Lexer& lexer);

// `.reg .b32 a, b;` declares two.
std::vector<Variable> parse_declaration(Lexer& lexer);

}  // namespace warpdiff::ptx
