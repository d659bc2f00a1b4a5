// Text to tree. A syntax error is an Error with the line, what was expected and what was found.
#pragma once

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// A statement of a function that cannot be parsed becomes an Instruction with a `syntax_error`.
Module parse_module(std::string_view text);

// A piece of a function's body, so that passes can write the code they insert as PTX.
std::vector<Statement> parse_statements(std::string_view text);

}  // namespace warpdiff::ptx
