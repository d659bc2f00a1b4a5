// Findings that the user does not want reported. The checks still make them, since they decide how a case may go on and
// what its later results prove. They are left out only when results are reported.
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

  // Both take a comma-separated list. `origin` is the option or environment variable that an Error names.
  void disable(std::string_view kinds, std::string_view origin);
  void suppress(std::string_view listed_ids, std::string_view origin);

  // Reads a file that has one id on each line. A comment starts with #.
  void read(const fs::path& file);
};

}  // namespace warpdiff
