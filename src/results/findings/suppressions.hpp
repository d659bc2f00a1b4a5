// Findings that the user does not want reported. They are still made, since what a case may go on to do and prove
// depends on them, and are left out only where reports begin.
#pragma once

#include "results/findings/finding.hpp"
#include "support/files.hpp"

namespace warpdiff {

struct Suppressions {
  Kinds disabled;
  std::set<std::string> ids;

  bool covers(const Finding& finding, std::string_view target) const {
    return disabled.contains(finding.kind) || (!ids.empty() && ids.contains(finding.id(target)));
  }

  // Each takes a list with commas between its items. `origin` is the option or variable to name in an Error.
  void disable(std::string_view kinds, std::string_view origin);
  void suppress(std::string_view listed_ids, std::string_view origin);

  // An id to a line. A comment starts with #.
  void read(const fs::path& file);
};

}  // namespace warpdiff
