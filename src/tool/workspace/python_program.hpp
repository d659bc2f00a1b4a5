// A .py file as a program. Its workers are Python processes that have imported the warpdiff package, and they speak
// the same protocol as any other.
#pragma once

#include <string>

#include "support/files.hpp"

namespace warpdiff::tool {

inline bool is_python_program(const fs::path& program) { return program.extension() == ".py"; }

// The interpreter that WARPDIFF_PYTHON names, or else python3 on the PATH. Throws an Error if there is none.
fs::path find_python();

// Throws an Error unless the file can be read, and the interpreter has the warpdiff package.
void require_python(const fs::path& program);

// Replaces this process with an interpreter that runs the program.
[[noreturn]] void exec_python_program(const fs::path& program, const std::string& argument);

}  // namespace warpdiff::tool
