#pragma once

#include <string>
#include <string_view>

namespace warpdiff::input {

// Respells what people type and JSON lacks: hex integers, and a comma before a closing bracket. It also keeps the sign
// of -0. Strings, comments and the count of lines stay as they are, and so does any mistake.
std::string to_strict_json(std::string_view typed);

}  // namespace warpdiff::input
