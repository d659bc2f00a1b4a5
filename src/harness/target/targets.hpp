// The program's targets, as WARPDIFF_TARGET registers them.
#pragma once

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
  std::vector<void (*)()> set_ups = {};
  bool may_batch = true;
  std::vector<std::string> examples = {};  // as JSON values

  // Each set-up that this process has not run yet, and then the body. `result` is the running case's.
  void run(Case& running, const CaseResult& result) const;
};

// The only target of a program that was made for a service which passes no options. Usually empty.
std::string pinned_target();

// In the order of their registration. Throws an Error if there is none, or a name is unusable.
const std::vector<Target>& targets();

// Throws an Error that lists the targets if none has the name.
const Target& target_named(std::string_view name);

std::string target_names();

}  // namespace warpdiff::harness
