#pragma once

#include <cstdint>
#include <string>

namespace warpdiff::protocol {

// One fault that `warpdiff mutate` can plant in a program's kernels. It is no mutant of an input.
struct KernelMutant {
  std::uint64_t key = 0;   // names it in every process of the program, and is never 0
  std::string file;        // empty if the kernel has no line information
  unsigned line = 0;       // of the PTX, if there is no file
  unsigned last_line = 0;  // of the statement that starts on that line
  std::string text;        // of the line
  std::string function;    // the first that holds the line
  std::string kind;        // a fixed name, for scripts
  std::string change;      // for people
  bool has_run = false;    // some input reached an instruction that it changes
};

}  // namespace warpdiff::protocol
