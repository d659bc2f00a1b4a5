#pragma once

#include "support/files.hpp"

namespace warpdiff::tool {

enum class ExecutableKind : std::uint8_t {
  fuzzer,          // with targets, and warpdiff's main
  whole_program,   // with a main of its own, and warpdiff's runtime
  shared_runtime,  // built by plain nvcc, with -cudart shared
  other_runtime,   // the same, but with another major version of CUDA
  static_runtime,  // built by plain nvcc, with the CUDA runtime linked in
  other,
};

// Decides by the file's contents, without running it. Throws an Error if another version of warpdiff built it, or if it
// is a CUDA program without permission to execute. `name` is what the user calls it.
ExecutableKind inspect_executable(const fs::path& executable, const std::string& name);

}  // namespace warpdiff::tool
