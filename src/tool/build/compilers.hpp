// Finds the compilers with which the tool builds programs.
#pragma once

#include <optional>
#include <string>

namespace warpdiff::tool {

// $CUDACXX, else the nvcc that built warpdiff, else the one on the PATH or in /usr/local/cuda. Empty if there is none.
std::string find_nvcc();

// $WARPDIFF_CLANG, else the clang++ that built warpdiff, else the one on the PATH or in /usr/bin. Empty if there is
// none.
std::string find_clang();

struct CudaVersion {
  int major = 0;
  int minor = 0;
};

// Returns nothing if that nvcc does not run, or prints no version.
std::optional<CudaVersion> version_of_nvcc(const std::string& nvcc);

// Why programs cannot be built with that nvcc, and what to do about it. Empty if they can be built.
std::string nvcc_problem(const std::string& nvcc);

}  // namespace warpdiff::tool
