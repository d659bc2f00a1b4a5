// Where the tool finds its own files and the compilers, whether it is installed or runs where it was built.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpdiff::tool {

struct Installation {
  std::string include_folder;
  std::string sanitizer_defaults;
  std::string shared_runtime;
  std::string libfuzzer;

  // A program has one of these two entry points.
  std::string fuzzer_archive;
  std::string whole_program_archive;

  std::string harness_archive;
  std::string cuda_archive;
  std::vector<std::string> other_archives;

  std::vector<std::string> linked_files() const;
};

const Installation& installation();

// $CUDACXX, else the one that built warpdiff, else the one on the PATH or in /usr/local/cuda. Empty if there is none.
std::string find_nvcc();

// Likewise from $WARPDIFF_CLANG.
std::string find_clang();

// Such as 13 and 0. Empty if it does not run.
std::optional<std::pair<int, int>> version_of_nvcc(const std::string& nvcc);

// Why programs cannot be built with it, and the remedy. Empty if they can.
std::string nvcc_problem(const std::string& nvcc);

}  // namespace warpdiff::tool
