#pragma once

#include "support/files.hpp"

namespace warpdiff::tool {

// Writes a correct kernel, its oracle and their target below the folder, to start from. Returns the sources to build.
// Throws an Error, and writes nothing, if the name is no identifier or a file is in the way.
std::vector<std::string> write_starter(const std::string& name, const fs::path& folder);

// What to type next.
std::string next_steps(const std::string& name, const std::vector<std::string>& sources);

}  // namespace warpdiff::tool
