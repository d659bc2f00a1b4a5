// `warpdiff new`: writes the files in embedded/, with the user's name for the word "placeholder".
#pragma once

#include "support/files.hpp"

namespace warpdiff::tool {

// Writes a correct kernel, its oracle and a target for them below the folder. Returns the sources to build. Throws an
// Error, and writes nothing, if one of the files exists or the name has anything but letters, digits and underscores.
std::vector<std::string> write_starter(const std::string& name, const fs::path& folder);

// The message that tells the user how to build and fuzz those sources.
std::string next_steps(const std::string& name, const std::vector<std::string>& sources);

}  // namespace warpdiff::tool
