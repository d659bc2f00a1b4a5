#pragma once

#include "sandbox.hpp"

namespace warpdiff::test {

// The full path of something that the script build-project made.
inline std::string adopted(const std::string& path) {
  return fs::path(program("../adopted/" + path)).lexically_normal();
}

inline std::string installed_tool() { return adopted("packaged/moved prefix/bin/warpdiff"); }

}  // namespace warpdiff::test
