#pragma once

#include "harness/libfuzzer/command_line.hpp"
#include "support/scratch_file.hpp"

namespace warpdiff::harness {

// Collects the errors of the child processes that libFuzzer starts for -merge, -fork and -jobs. libFuzzer takes a child
// that cannot do its job for a crash, or carries on without it, so the children tell their parent through a file.
class ChildErrors {
 public:
  // Throws an Error if the command line would not reach the children intact.
  explicit ChildErrors(const CommandLine& command_line);

  // Empty if none has failed.
  std::string first_error() const;

  // Does nothing in a process that is no such child.
  static void tell_parent(const std::string& error);

 private:
  ScratchFile errors_;
};

}  // namespace warpdiff::harness
