#include "runtime/outcome.hpp"

namespace warpdiff::runtime {

void Outcome::add(Finding finding) {
  const Kind kind = finding.kind;
  const bool ends_case = kind == Kind::assertion || kind == Kind::hang || kind == Kind::invalid_launch;
  const bool is_symptom = ends_case || kind == Kind::mismatch || kind == Kind::host_crash || kind == Kind::cuda_error;
  const bool is_explained = is_symptom && (tainted || stopped);
  stopped |= ends_case;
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
  launches = 0;
  discarded = stopped = tainted = false;
  shared_state.clear();
  unbatchable.clear();
}

}  // namespace warpdiff::runtime
