// Where the tool finds warpdiff's headers and libraries, whether it is installed or runs where it was built.
#pragma once

#include <string>
#include <vector>

namespace warpdiff::tool {

struct Installation {
  std::string include_folder;
  std::string sanitizer_defaults;  // an object file with the sanitizers' options
  std::string shared_runtime;      // the stand-in for libcudart.so that `warpdiff run` preloads
  std::string libfuzzer;

  // A program has one of these two entry points.
  std::string fuzzer_archive;
  std::string whole_program_archive;

  std::string harness_archive;
  std::string cuda_archive;
  std::vector<std::string> other_archives;  // in the order in which the linker must search them

  // Every file that may be linked into a program.
  std::vector<std::string> linked_files() const;
};

const Installation& installation();

}  // namespace warpdiff::tool
