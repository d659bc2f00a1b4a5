#include "results/case_result.hpp"

namespace warpdiff {

void Outcome::add(Finding finding) {
  const Kind kind = finding.kind;
  const bool is_explained = (is_symptom(finding) || ends_case(kind)) && (tainted || stopped);
  silenced |= is_explained && !stopped;
  stopped |= ends_case(kind);
  if (!is_explained && !has(kind, finding.place, finding.is_warning)) findings.push_back(std::move(finding));
}

void Outcome::give_up(std::string_view why) {
  if (error.empty() && !stopped) error = why;
  stopped = true;
}

void Outcome::reset() {
  findings.clear();
  error.clear();
  device_hits.clear();
  host_hits.clear();
  operands.clear();
  tolerance_used.share = 0;
  tolerance_used.comparison.clear();
  sifted_edges = steps = launches = 0;
  discarded = may_be_huge = is_huge = stopped = tainted = is_hang_proven = silenced = may_depend_on_poison = false;
  ran_instrumented = false;
  suspected_read.reset();
  shared_state.clear();
  unbatchable.clear();
}

}  // namespace warpdiff
