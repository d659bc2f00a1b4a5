#pragma once

#include "support/files.hpp"

namespace warpdiff::tool {

enum class Build : std::uint8_t {
  fuzzer,
  ordinary,        // with a main of its own, and warpdiff's runtime
  shared_runtime,  // by plain nvcc, with -cudart shared
  other_runtime,   // likewise, but of another major version of CUDA
  static_runtime,  // by plain nvcc
  other,
};

// Tells by what the file holds, without running it. Throws an Error if another version of warpdiff built it, or it is
// a CUDA program that may not be executed. `name` is what the user calls it.
Build inspect_executable(const fs::path& executable, const std::string& name);

}  // namespace warpdiff::tool
