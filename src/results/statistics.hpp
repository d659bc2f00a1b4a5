#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "results/case_result.hpp"
#include "results/evidence.hpp"
#include "results/findings/tolerance_use.hpp"
#include "results/findings/unchecked.hpp"

namespace warpdiff {

// A search that its time ends before it has run this many cases is not clean.
inline constexpr std::uint64_t kLeastCasesOfTimedSearch = 20;

// For a search that ended in the middle of a case. `path` holds that case's input, or is empty.
Unchecked cut_off_case(const std::string& path);

struct UncheckedCount {
  Unchecked what;
  std::uint64_t first_runs = 0;
  std::uint64_t reruns = 0;  // such as cross-checks, of cases that `first_runs` may count already

  std::uint64_t cases() const { return std::max(first_runs, reruns); }
};

// Totals over the cases that a target has run.
struct Statistics {
  std::uint64_t cases = 0;
  std::uint64_t discarded = 0;
  std::uint64_t idle = 0;       // those of the discarded that broke no assumption, but neither launched nor compared
  std::uint64_t cut_short = 0;  // huge cases that were not judged; they count as neither of the first two
  std::uint64_t launches = 0;
  double seconds = 0;
  std::uint64_t reproducers = 0;  // that were replayed; these may launch nothing, since that can be the fix
  std::uint64_t silenced = 0;     // cases that failed after an out-of-bounds load, which may explain it
  ToleranceUse tolerance_used;    // the largest share in any case
  Evidence evidence;              // of the cases that were not discarded
  std::vector<UncheckedCount> unchecked;
  double cut_off_seconds = 0;  // of the longest case that the end of a search cut off
  bool is_of_search = false;
  bool is_sum_of_reports = false;  // these add up other runs' reports, which have no `evidence`, but a full `unchecked`

  void count(const CaseResult& result) {
    launches += result.launches;
    silenced += result.silenced ? 1 : 0;
    for (const Unchecked& what : result.unchecked) add_unchecked({.what = what, .first_runs = 1});
    if (result.discarded) {
      ++(result.is_cut_short ? cut_short : discarded);
    } else if (result.is_idle()) {
      ++discarded;
      ++idle;
    } else {
      ++cases;
      tolerance_used.raise(result.tolerance_used.share, result.tolerance_used.comparison);
      evidence.add(result.evidence);
    }
  }

  // For a case that has been counted, and has then run with more checks.
  void count_rerun(const CaseResult& result) {
    for (const Unchecked& what : result.unchecked) add_unchecked({.what = what, .reruns = 1});
  }

  void add_unchecked(const UncheckedCount& more);

  // Adds another process's totals, except its seconds, since processes run side by side.
  void add(const Statistics& more);

  double discarded_share() const {
    return discarded == 0 ? 0 : static_cast<double>(discarded) / static_cast<double>(cases + discarded);
  }

  // Why these cases say nothing about the target's kernels. Empty if they do say something.
  std::string why_inconclusive() const;

  // The same for a search whose time has run out.
  std::string why_too_few_cases() const;

  // `unchecked`, and what these totals show besides. A finding ends cases and searches early, so what the comparisons
  // lacked is listed only if `has_passed`.
  std::vector<UncheckedCount> all_unchecked(bool has_passed) const;
};

}  // namespace warpdiff
