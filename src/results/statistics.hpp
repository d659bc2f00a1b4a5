#pragma once

#include "results/case_result.hpp"
#include "results/findings/tolerance_use.hpp"

namespace warpdiff {

// Totals over the cases that a target has run.
struct Statistics {
  std::uint64_t cases = 0;
  std::uint64_t discarded = 0;
  std::uint64_t launches = 0;
  double seconds = 0;
  std::uint64_t reproducers = 0;  // that were replayed; these may launch nothing, since that can be the fix
  std::uint64_t silenced = 0;     // cases that failed after an out-of-bounds load, which may explain it
  ToleranceUse tolerance_used;    // the largest share in any case

  void count(const CaseResult& result) {
    launches += result.launches;
    silenced += result.silenced ? 1 : 0;
    if (result.discarded) {
      ++discarded;
    } else {
      ++cases;
      tolerance_used.raise(result.tolerance_used.share, result.tolerance_used.comparison);
    }
  }

  double discarded_share() const {
    return discarded == 0 ? 0 : static_cast<double>(discarded) / static_cast<double>(cases + discarded);
  }

  // Why these cases say nothing about the target's kernels. Empty if they do say something.
  std::string why_inconclusive() const;
};

}  // namespace warpdiff
