#pragma once

#include <string>

namespace warpdiff {

// Something that a run did not check, or checked less than usual. The summary and the JSON list each.
struct Unchecked {
  std::string reason;  // for scripts, such as "forgotten-history"; docs/verdicts.md lists them
  std::string text;    // for people; it holds nothing that differs from case to case

  bool operator==(const Unchecked&) const = default;
};

// The reason for a huge case that the simulator did not run to its end.
inline constexpr const char* kCutShortReason = "cut-short";

}  // namespace warpdiff
