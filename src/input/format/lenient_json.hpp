#pragma once

#include <string>
#include <string_view>

namespace warpdiff::input {

// Rewrites two things that people type and JSON lacks: hex integers, and a comma before a closing bracket. It also
// writes -0 as -0.0, which keeps the sign. Strings, comments, line numbers and any syntax errors are unchanged.
std::string to_strict_json(std::string_view lenient);

}  // namespace warpdiff::input
