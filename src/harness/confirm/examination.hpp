#pragma once

#include "harness/run/case_run.hpp"

namespace warpdiff::harness {

// A verdict, with the coverage of the run that gave it.
struct Examination {
  Verdict verdict;
  std::vector<Hit> device_hits;
  std::vector<Hit> host_hits;
  ToleranceUse tolerance_used;
  std::vector<input::Operands> operands;
  bool may_depend_on_poison = false;
  std::optional<Finding> suspected_read;
  bool is_huge = false;
  bool ran_instrumented = false;
  bool is_traced = false;  // so that `operands` are all that a study would find

  static Examination of(const CaseRun& run) {
    const Outcome& outcome = run.outcome();
    return {run.verdict(),          outcome.device_hits, outcome.host_hits,
            outcome.tolerance_used, outcome.operands,    outcome.may_depend_on_poison,
            outcome.suspected_read, outcome.is_huge,     outcome.ran_instrumented};
  }
};

// Null if there is none.
template <class AnyVerdict>
auto* hang_in(AnyVerdict& verdict) {
  const auto found = std::find_if(verdict.findings.begin(), verdict.findings.end(),
                                  [](const Finding& finding) { return finding.kind == Kind::hang; });
  return found != verdict.findings.end() ? &*found : nullptr;
}

}  // namespace warpdiff::harness
