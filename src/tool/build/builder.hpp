// Builds programs without CMake.
#pragma once

#include <set>

#include "support/files.hpp"

namespace warpdiff::tool {

using Sanitizers = std::set<std::string>;  // of host code, as -fsanitize names them

// Sources that use the target API make a fuzzer, and others an ordinary program, with a main of its own.
// `nvcc_flags` override warpdiff's choice of language standard, optimisation, architecture and host compiler.
void build_program(const std::vector<std::string>& sources, const fs::path& output,
                   const std::vector<std::string>& nvcc_flags, const Sanitizers& sanitizers);

// The program for one .cu file, from the user's cache folder. It is built again if any file that went into it changed.
fs::path cached_program(const fs::path& source, const Sanitizers& sanitizers,
                        const std::vector<std::string>& nvcc_flags = {});

}  // namespace warpdiff::tool
