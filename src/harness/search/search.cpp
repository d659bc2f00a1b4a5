#include "harness/search/search.hpp"

#include "devices/budget_pause.hpp"
#include "harness/run/host_coverage.hpp"

namespace warpdiff::harness {
namespace {

std::size_t bytes_in(const input::Value& value) {
  std::size_t bytes = sizeof(value) + value.data.size();
  for (const input::Segment& segment : value.recipe) bytes += sizeof(segment) + segment.elements.size();
  for (const input::Value& row : value.rows) bytes += bytes_in(row);
  return bytes;
}

std::size_t bytes_in(const Parent& parent) {
  std::size_t bytes = sizeof(parent) + parent.operands.size() * sizeof(input::Operands);
  for (const input::Value& value : parent.input.values) bytes += bytes_in(value);
  return bytes;
}

}  // namespace

CaseResult Search::run_seed(const input::Seed& seed, bool may_become_parent) {
  CaseResult result;
  if (may_become_parent) huge_.share_work();
  if (!may_become_parent || !seed.saved().reproduces.empty()) {
    result = state_.replay(seed);
  } else if (seed.has_earlier_calls()) {
    result = state_.run_calls(seed);
  } else {
    result = state_.settle(checker_.run_checked(seed, depth_for_parent()));
  }
  statistics_.count(result);
  count_known(result.findings);
  if (may_become_parent) {
    huge_.count(result);
    prepare_to_hand_over(result);
  }
  if (add_features(result.coverage) && may_become_parent) watch_kept_memory(result);
  return result;
}

CaseResult Search::run_entry_of_other_worker(const input::Seed& seed) {
  if (checker_.first_run_is_final() || seed.has_earlier_calls()) return run_seed(seed, /*may_become_parent=*/true);
  const double before = seconds();
  TargetRunner& runner = checker_.runner();
  CaseResult result = runner.run_alone(runner.first_runner(), seed, runner.first_run_options());
  if (has_new_failure(result)) {
    result = state_.settle(checker_.confirm(std::move(result), /*ran_alone=*/true));
  } else if (uses(Guide::operands)) {
    result.coverage.operands = checker_.trace_operands(result);
    result.coverage.has_all_operands = true;
  }
  statistics_.count(result);
  count_known(result.findings);
  add_features(result.coverage);
  seconds_on_new_coverage_ += seconds() - before;
  return result;
}

// With its cross-check or its operands, one case with new coverage may take as long as thousands in batches. Early in a
// search most cases have new coverage. Without a limit, a short search would run fewer cases than a plain test.
bool Search::has_time_for_new_coverage() const {
  constexpr double kShare = 0.4;
  constexpr double kExtraSeconds = 0.5;
  return only_counts_cases() || seconds_on_new_coverage_ <= kExtraSeconds + kShare * seconds();
}

// A huge case that did not run to its end must not join the corpus, since a replay would run all of it.
void Search::prepare_to_hand_over(CaseResult& result) {
  if (!result.findings.empty()) checker_.runner().limit_huge_work_to_that_of(result);
  if (!result.is_left_early) return;
  if (has_new_failure(result)) result = fresh().run_again_if_leaking(std::move(result));
  result.coverage = {.has_all_operands = true};
}

void Search::run_probe(std::uint64_t random_seed) {
  // A search that only counts its cases should run the same probes on a busy machine.
  constexpr double kSecondsWithoutTimeLimit = 300;
  const double so_far = seconds() + (budget_.seconds ? 0 : kSecondsWithoutTimeLimit);
  std::optional<CaseResult> result = huge_.run_probe(random_seed, so_far);
  if (!result) return;
  statistics_.count(*result);
  count_known(result->findings);
  if (!has_new_failure(*result)) return;
  const BudgetPause pause;
  const input::Seed seed(result->input);
  const bool may_end_process =
      std::ranges::any_of(result->findings, [](const Finding& finding) { return finding.kind == Kind::host_crash; });
  checker_.runner().limit_huge_work_to_that_of(*result);
  interesting_.push_back(may_end_process && fresh().is_available() ? fresh().run_checked(seed)
                                                                   : state_.settle(checker_.run_checked(seed)));
}

void Search::add_parent(const CaseResult& result, std::uint64_t key) {
  if (!lacks_parent(key)) return;
  keep_parent(key, result.input);
  if (!uses(Guide::operands)) return;
  Parent& parent = *parents_.at(key);
  parent.operands = checker_.trace_operands(result);
  parents_bytes_ += parent.operands.size() * sizeof(input::Operands);
}

void Search::keep_parent(std::uint64_t key, input::Input input) {
  constexpr std::size_t kMostBytes = 128 << 20;
  while (parents_bytes_ > kMostBytes) {
    parents_bytes_ -= bytes_in(*parents_.begin()->second);
    parents_.erase(parents_.begin());
  }
  const auto added = parents_.emplace(key, std::make_shared<Parent>(Parent{.input = std::move(input)})).first;
  parents_bytes_ += bytes_in(*added->second);
}

void Search::queue_mutants_of(std::uint64_t key, std::uint64_t random_seed) {
  // One iteration of libFuzzer's loop costs as much as a few small cases, so each parent that it picks gets many
  // mutants. A long search can give it more, since each parent still gets its turn often.
  const std::size_t least_quota = std::clamp<std::size_t>(statistics_.cases / 1024, 32, 512);
  // libFuzzer picks parents at random, so the one before serves as a random second parent.
  if (const std::shared_ptr<Parent>& parent = parents_.at(key); parent != latest_parent_)
    second_parent_ = std::exchange(latest_parent_, parent);
  if (!interesting_.empty() || is_exhausted()) return;
  if (huge_.is_probe_due()) return run_probe(random_seed);
  const std::size_t quota = std::max(least_quota, checker_.batch_size());
  const auto has_enough = [&] { return mutants_.size() * quota >= batches_in_round_ * checker_.batch_size(); };
  if (!has_enough()) mutants_.add(latest_parent_, second_parent_, random_seed, quota);
  if (has_enough()) run_round();
}

std::optional<CaseResult> Search::take_interesting() {
  if (interesting_.empty()) return std::nullopt;
  std::optional<CaseResult> next = std::move(interesting_.front());
  interesting_.pop_front();
  statistics_.count_rerun(*next);
  prepare_to_hand_over(*next);
  return next;
}

bool Search::is_exhausted() const {
  constexpr std::uint64_t kMostInconclusiveCases = 1'000'000;
  constexpr std::uint64_t kMostInconclusiveHugeCases = 200;
  const Statistics& now = statistics_;
  const bool is_time_spent = budget_.seconds && now.cases >= kLeastCasesOfTimedSearch && seconds() >= *budget_.seconds;
  const bool has_run_many = now.cases + now.discarded >= kMostInconclusiveCases ||
                            (now.cut_short >= kMostInconclusiveHugeCases && now.cut_short > now.cases);
  return (budget_.cases && now.cases >= *budget_.cases) || is_time_spent ||
         (has_run_many && !now.why_inconclusive().empty());
}

Statistics Search::statistics() const {
  Statistics now = statistics_;
  now.seconds = seconds();
  for (const Unchecked& lost : checker_.runner().policy().unchecked())
    now.add_unchecked({.what = lost, .first_runs = now.cases});
  state_.add_unchecked(now);
  if (!new_coverage_.empty()) {
    now.add_unchecked({.what = {.reason = "new-coverage",
                                .text = "they had new coverage, but the search ended before it had checked them for "
                                        "races and uninitialised data, and added them to the corpus"},
                       .first_runs = new_coverage_.size()});
  }
  return now;
}

void Search::run_round() {
  if (std::optional<CaseResult> failed = kept_memory_.before_round()) return confirm_repeated_call(std::move(*failed));
  const bool was_final = checker_.first_run_is_final();
  const bool was_alone = checker_.batch_size() == 1;
  const double so_far = seconds();
  if (!was_final) shipped_samples_.begin_round(so_far);
  overlap_samples_.begin_round(so_far);
  state_.begin_round(so_far);
  huge_.share_work();
  const Stopwatch stopwatch;
  checker_.run_batches(*this);
  adapt_round_length(/*may_grow=*/!was_alone && unconfirmed_.empty(), stopwatch.seconds());
  mutants_.remove_started();
  std::optional<BudgetPause> pause;  // so that the end of the budget loses no failure that has been seen
  if (std::any_of(unconfirmed_.begin(), unconfirmed_.end(), [this](const auto& one) { return has_new_failure(one); }))
    pause.emplace();
  for (CaseResult& result : unconfirmed_) {
    checker_.runner().limit_huge_work_to_that_of(result);
    checker_.retry_with_other_poisons(result);
    if (was_final && (result.has_unchecked_overlap || result.has_hidden_overlap) && result.is_clean())
      result = checker_.run_checked(input::Seed(result.input), depth_for_parent());
    if (was_final) {
      checker_.sort_mismatches(result);
      interesting_.push_back(state_.settle(std::move(result)));
    } else {
      confirm(std::move(result), was_alone);
    }
  }
  unconfirmed_.clear();
  check_new_coverage();
  run_samples(shipped_samples_, CaseChecker::Depth::chosen_device);
  run_samples(overlap_samples_, CaseChecker::Depth::with_simulator);
  for (CaseResult& result : state_.end_round()) interesting_.push_back(std::move(result));
}

// The GPU is partly idle while a round starts and ends, so long rounds are quicker. But a new parent has to wait for
// the parents that are queued, and so does Ctrl-C.
void Search::adapt_round_length(bool may_grow, double seconds) {
  constexpr std::size_t kMostBatches = 64;
  constexpr double kLongSeconds = 0.25;
  batches_in_round_ =
      may_grow && seconds < kLongSeconds ? std::min(2 * batches_in_round_, kMostBatches) : kLeastBatches;
}

input::Source* Search::next(std::size_t slot) {
  if (!unconfirmed_.empty() || statistics_.cases + running_ >= budget_.cases.value_or(UINT64_MAX)) return nullptr;
  if (huge_.is_probe_due() || (may_go_on_ && !may_go_on_())) return nullptr;
  if (cases_until_budget_check_ > 0) {
    --cases_until_budget_check_;
  } else {
    cases_until_budget_check_ = std::max<std::size_t>(checker_.batch_size(), 4);
    if (is_exhausted()) return nullptr;
  }
  input::Source* mutant = mutants_.next(slot);
  if (mutant != nullptr) ++running_;
  return mutant;
}

void Search::take(std::size_t slot, const CaseRun& run) {
  // A mutant that runs into a known bug costs this many times its edges. That leaves most of the time to the parents
  // whose mutants get past the bug.
  constexpr std::uint64_t kKnownBugFactor = 16;
  const CaseResult& result = run.result();
  --running_;
  huge_.count(result);
  if (!huge_.is_premature(result)) statistics_.count(result);
  const std::uint64_t edges = result.huge_work + result.coverage.omitted_hits + total_of(result.coverage.device_hits) +
                              total_of(result.coverage.host_hits);
  const bool has_known_bug = !result.findings.empty() && count_known(result.findings);
  mutants_.record_cost(slot, has_known_bug ? kKnownBugFactor * edges : edges);
  const bool has_new_feature = !result.is_left_early && add_features(result.coverage);
  if (has_new_feature ||
      (!result.is_clean() && (has_new_failure(result) || special_samples_.wants(result.findings, run.record())))) {
    unconfirmed_.push_back(run.snapshot());
  } else if (state_.wants_sample() && result.findings.empty() && !result.discarded) {
    state_.add_sample(run.snapshot());
  } else if ((result.has_unchecked_overlap || result.has_hidden_overlap) && overlap_samples_.wants_more() &&
             !result.discarded) {
    overlap_samples_.add(run.record());
  } else if (shipped_samples_.wants_more() && result.findings.empty() && !result.discarded) {
    shipped_samples_.add(run.record());
  } else if (result.findings.empty()) {
    return;
  }
  clear_host_counters();  // the work above may have run templates that were compiled with coverage
}

void Search::run_samples(Sampler<input::Input>& sampler, CaseChecker::Depth depth) {
  sampler.end_round([&](input::Input sample) {
    CaseResult sampled = checker_.run_checked(input::Seed(std::move(sample)), depth);
    if (has_new_failure(sampled)) {
      interesting_.push_back(state_.settle(std::move(sampled)));
    } else {
      statistics_.count_rerun(sampled);
    }
  });
}

CaseChecker::Depth Search::depth_for_parent() const {
  return uses(Guide::operands) ? CaseChecker::Depth::with_operands : CaseChecker::Depth::with_simulator;
}

// Returns whether any feature was new.
bool Search::add_features(const CaseCoverage& coverage) {
  const bool is_nearer_to_failing = coverage.tolerance_share > 0 && features_.add_tolerance(coverage.tolerance_share);
  const bool has_new_hit = uses_device_coverage_ ? features_.add(coverage.device_hits, coverage.host_hits)
                                                 : features_.add({}, coverage.host_hits);
  return is_nearer_to_failing || has_new_hit;
}

// Whether the case has an error, or a finding or warning that has not been reported.
bool Search::has_new_failure(const CaseResult& result) const {
  return !result.error.empty() ||
         std::any_of(result.findings.begin(), result.findings.end(),
                     [&](const Finding& finding) { return !known_.contains(finding.id(checker_.target().name)); });
}

// Counts the findings that are known. Returns whether any of them is a bug, rather than a warning or suppressed.
bool Search::count_known(const std::vector<Finding>& findings) {
  bool has_bug = false;
  for (const Finding& finding : findings) {
    std::string id = finding.id(checker_.target().name);
    if (!known_.contains(id)) continue;
    ++known_counts_[std::move(id)];
    if (!finding.place.instance.kernel.empty() && add_or_merge(known_instances_, finding))
      new_instances_.push_back(finding);
    has_bug |= !finding.is_warning && !checker_.settings().suppressions.covers(finding, checker_.target().name);
  }
  if (has_bug) state_.note_known_bug();
  return has_bug;
}

// A batch lists only part of a case's coverage, and a run alone gives all of it.
void Search::check_new_coverage() {
  while (!new_coverage_.empty() && has_time_for_new_coverage()) {
    const double before = seconds();
    const input::Seed seed(std::move(new_coverage_.front()));
    new_coverage_.pop_front();
    interesting_.push_back(state_.settle(checker_.run_checked(seed, depth_for_parent())));
    watch_kept_memory(interesting_.back());
    seconds_on_new_coverage_ += seconds() - before;
  }
}

void Search::watch_kept_memory(const CaseResult& with_new_coverage) {
  if (!with_new_coverage.is_clean()) return;
  std::optional<CaseResult> failed = kept_memory_.after_new_coverage(with_new_coverage.input);
  if (failed) confirm_repeated_call(std::move(*failed));
}

void Search::confirm_repeated_call(CaseResult failed) {
  if (!has_new_failure(failed)) return;
  const BudgetPause pause;
  confirm(std::move(failed), /*was_alone=*/true);
}

void Search::confirm(CaseResult result, bool was_alone) {
  if (!has_new_failure(result)) return new_coverage_.push_back(std::move(result.input));
  // Often every case of a batch has the same finding, and a hang is slow to confirm. So only the first is confirmed.
  const auto is_queued = [&](const Finding& finding) {
    return known_.contains(finding.id(checker_.target().name)) ||
           std::any_of(interesting_.begin(), interesting_.end(),
                       [&](const CaseResult& queued) { return find_same_bug(queued.findings, finding) != nullptr; });
  };
  if (result.error.empty() && std::all_of(result.findings.begin(), result.findings.end(), is_queued)) return;
  interesting_.push_back(state_.settle(checker_.confirm(std::move(result), was_alone)));
}

}  // namespace warpdiff::harness
