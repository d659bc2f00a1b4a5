// The program's targets, as WARPDIFF_TARGET registers them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/case_result.hpp"

namespace warpdiff {
class Case;
}

namespace warpdiff::harness {

struct Target {
  std::string name;
  void (*body)(Case&);
  std::vector<void (*)()> set_ups = {};  // each runs once in a process, at the start of a case
  bool may_batch = true;
  std::vector<std::string> examples = {};  // as JSON values
  bool is_checks_only = false;

  // As Evidence::proven, for all the cases of this process. Later cases need not examine these comparisons.
  mutable std::uint64_t proven_comparisons = 0;
  // A search has tried its largest sizes, and none of those cases was huge.
  mutable bool is_never_huge = false;

  // Runs each set-up that this process has not run yet, and then the body. `result` is the running case's.
  void run(Case& running, const CaseResult& result) const;
};

// Usually empty. A fuzzing service such as OSS-Fuzz cannot pass options, so it gets a copy of the program for each
// target, with that target's name written into it.
std::string pinned_target();

// All targets, in the order of their registration. Throws an Error if there is none, or if a name is unusable.
const std::vector<Target>& targets();

// Throws an Error that lists the targets if none has the name.
const Target& target_named(std::string_view name);

// Joined by commas, for a message.
std::string target_names();

}  // namespace warpdiff::harness
