#include "engine/search.hpp"

namespace warpdiff::engine {

Examination Search::run_seed(const input::Seed& seed) {
  Examination result = judge_.examine(seed);
  statistics_.count(result.verdict);
  add_features(result.device_hits, result.host_hits);
  features_.add_tolerance(result.tolerance_used.share);
  return result;
}

void Search::explore(const Parent& parent, const Parent& mate, std::uint64_t random_seed) {
  // A turn of libFuzzer's loop costs as much as a small case, so single cases are not worth one each.
  constexpr std::size_t kLeastCases = 16;
  // Parents get about equal shares of work, so a small one gets more mutants. Time would not be repeatable.
  constexpr std::size_t kMostCases = 512;
  constexpr double kMemory = 32;
  Random random(random_seed);
  std::size_t cases = 0;
  work_ = 0;
  while (set_aside_.empty() && !is_exhausted() &&
         (cases < kLeastCases || (cases < kMostCases && static_cast<double>(work_) < kLeastCases * usual_work_))) {
    run_batch(parent, mate, random);
    cases += mutants_.size();
  }
  if (cases != 0) usual_work_ += (static_cast<double>(work_) / static_cast<double>(cases) - usual_work_) / kMemory;
}

void Search::study(const Examination& examination, std::uint64_t key) {
  constexpr std::size_t kMostTraces = 8192;
  if (!uses(protocol::Guide::operands) || operands_.contains(key)) return;
  if (operands_.size() == kMostTraces) operands_.erase(operands_.begin());
  operands_[key] = judge_.trace(examination);
}

std::optional<Examination> Search::take_next() {
  if (set_aside_.empty()) return std::nullopt;
  std::optional<Examination> next = std::move(set_aside_.front());
  set_aside_.pop_front();
  return next;
}

bool Search::is_exhausted() const {
  constexpr std::uint64_t kPatience = 1'000'000;
  const protocol::Statistics now = statistics();
  return (budget_.cases && now.cases >= *budget_.cases) || (budget_.seconds && now.seconds >= *budget_.seconds) ||
         (now.cases + now.discarded >= kPatience && !now.why_inconclusive().empty());
}

protocol::Statistics Search::statistics() const {
  protocol::Statistics now = statistics_;
  now.seconds = stopwatch_.seconds() - other_seconds_;
  return now;
}

void Search::run_batch(const Parent& parent, const Parent& mate, Random& random) {
  const std::size_t size =
      std::min<std::uint64_t>(judge_.batch_size(), budget_.cases.value_or(UINT64_MAX) - statistics_.cases);
  mutants_.clear();
  sources_.clear();
  const auto traced = operands_.find(parent.key);
  std::span<const input::Operands> operands;
  if (traced != operands_.end()) operands = traced->second;
  for (std::size_t index = 0; index < size; ++index) {
    mutants_.emplace_back(parent.input, random.next(), mate.input.values.empty() ? nullptr : &mate.input, operands);
  }
  for (input::MutantSource& mutant : mutants_) sources_.push_back(&mutant);

  // Instrumented code could hide a compiler bug or a race, so a share of the time goes to ordinary cases as shipped.
  constexpr double kSampledShare = 0.02;
  const bool was_final = judge_.screening_is_final();
  const bool samples = !was_final && sampling_seconds_ < kSampledShare * statistics().seconds;
  std::optional<input::Input> sample;

  std::vector<Examination> notable;
  for (const auto& run : judge_.screen(sources_)) {
    const runtime::Outcome& outcome = run->outcome();
    statistics_.count(outcome);
    work_ += runtime::total_of(outcome.device_hits) + runtime::total_of(outcome.host_hits);
    const bool errs_more = features_.add_tolerance(outcome.tolerance_used.share);
    if (add_features(outcome.device_hits, outcome.host_hits) || errs_more ||
        is_suspect(outcome.findings, outcome.error)) {
      notable.push_back(Examination::of(*run));
    } else if (samples && !sample && outcome.findings.empty() && !outcome.discarded) {
      sample = run->record();
    }
  }
  for (Examination& screened : notable) {
    judge_.settle(screened);
    was_final ? set_aside_.push_back(std::move(screened)) : confirm(std::move(screened), size);
  }
  if (!sample) return;
  const Stopwatch stopwatch;
  Examination sampled = judge_.examine(input::Seed(std::move(*sample)), Judge::Depth::chosen_device);
  if (is_suspect(sampled.verdict.findings, sampled.verdict.error)) set_aside_.push_back(std::move(sampled));
  sampling_seconds_ += stopwatch.seconds();
}

bool Search::add_features(const std::vector<runtime::Hit>& device_hits, const std::vector<runtime::Hit>& host_hits) {
  return uses(protocol::Guide::device_coverage) ? features_.add(device_hits, host_hits) : features_.add({}, host_hits);
}

bool Search::is_suspect(const std::vector<Finding>& findings, const std::string& error) const {
  return !error.empty() || std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
    return !known_.contains(finding.id(judge_.target().name));
  });
}

void Search::confirm(Examination screened, std::size_t batch_size) {
  const Verdict& suspect = screened.verdict;
  // One slow finding, such as a hang, often fills a whole batch; its first confirmation speaks for the others.
  const auto is_queued = [&](const Finding& finding) {
    return known_.contains(finding.id(judge_.target().name)) ||
           std::any_of(set_aside_.begin(), set_aside_.end(), [&](const Examination& queued) {
             return find_same_bug(queued.verdict.findings, finding) != nullptr;
           });
  };
  if (!is_suspect(suspect.findings, suspect.error))
    return set_aside_.push_back(judge_.examine(input::Seed(suspect.input)));
  if (suspect.error.empty() && std::all_of(suspect.findings.begin(), suspect.findings.end(), is_queued)) return;
  set_aside_.push_back(judge_.confirm(std::move(screened), batch_size));
}

}  // namespace warpdiff::engine
