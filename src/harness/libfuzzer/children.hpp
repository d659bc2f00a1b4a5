#pragma once

#include "harness/libfuzzer/command_line.hpp"
#include "support/scratch_file.hpp"

namespace warpdiff::harness {

// The processes that libFuzzer starts for -merge, -fork and -jobs. It takes one that cannot do its job for a crash, or
// carries on without it, so they tell their parent themselves.
class Children {
 public:
  // Throws an Error if the command line would not reach them intact.
  explicit Children(const CommandLine& command_line);

  // Empty if none has failed.
  std::string first_error() const;

  // Does nothing in a process that is no such child.
  static void tell_parent(const std::string& error);

 private:
  ScratchFile errors_;
};

}  // namespace warpdiff::harness
