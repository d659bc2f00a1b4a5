// Stack traces of host code. Taking one is cheap, since a search may meet a known crash thousands of times a second.
// Names and lines are looked up only for a report.
#pragma once

#include "results/findings/finding.hpp"

namespace warpdiff {

class HostStack {
 public:
  // The calling thread's, from the frame that `return_address` lies in, or from where a signal interrupted it. It
  // allocates nothing, and if a ruined stack makes it fault, the frames before that are kept.
  void capture(const void* return_address = nullptr);

  std::vector<StackFrame> frames() const;

 private:
  std::size_t size_ = 0;
  std::array<std::uintptr_t, 48> addresses_{};
};

// Names the functions of the finding's stack, and drops warpdiff's own. Files and lines need llvm-symbolizer or
// addr2line, and a host-crash then gets the innermost line of the user's. The id stays as it is.
void symbolize(Finding& finding);

}  // namespace warpdiff
