#include "harness/search/state_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cuda/session/allocation_sites.hpp"
#include "results/report/record_finding.hpp"

namespace warpdiff::harness {
namespace {

constexpr double kShareWithState = 0.2;
// A budget of cases is often spent within milliseconds, and a share of those would hold no sample.
constexpr double kExtraSecondsWithoutTimeLimit = 2;

// Host variables that keep changing are often no more than counters or scratch memory, so they get less.
constexpr double kShareWithHostVariables = 0.05;
constexpr double kExtraSecondsWithHostVariables = 0.5;

// A target that shows no state may still keep some, as on the heap.
constexpr double kShareWithoutState = 0.002;
constexpr double kSecondsBeforeFirstSample = 1;
constexpr double kSecondsWithoutStateOrTimeLimit = 0.1;

}  // namespace

StateSearch::StateSearch(CaseChecker& checker, const Budget& budget, const KnownIds& known)
    : checker_(checker),
      known_(known),
      fresh_(checker),
      with_state_(kShareWithState, budget.seconds ? 0 : kExtraSecondsWithoutTimeLimit),
      with_host_variables_(kShareWithHostVariables, budget.seconds ? 0 : kExtraSecondsWithHostVariables),
      without_state_(kShareWithoutState, -kShareWithoutState * kSecondsBeforeFirstSample),
      seconds_left_without_state_(budget.seconds ? 2 * kShareWithoutState * *budget.seconds
                                                 : kSecondsWithoutStateOrTimeLimit) {}

bool StateSearch::is_new_failure(const Finding& finding) const {
  const std::string& target = checker_.target().name;
  return report::is_failure(finding, target, checker_.settings()) && !known_.contains(finding.id(target));
}

void StateSearch::count_as_fresh(const CaseResult& result) {
  if (!result.discarded && !result.is_idle()) ++fresh_cases_;
}

void StateSearch::add_unchecked(Statistics& statistics) const {
  const std::optional<Unchecked> hidden = fresh_.what_state_may_hide();
  if (hidden && statistics.cases > fresh_cases_)
    statistics.add_unchecked({.what = *hidden, .first_runs = statistics.cases - fresh_cases_});
}

CaseResult StateSearch::replay(const input::Seed& seed) {
  CaseResult result = fresh_.replay(seed);
  count_as_fresh(result);
  return result;
}

CaseResult StateSearch::run_calls(const input::Seed& seed) {
  CaseResult result = run_calls_freshly(seed);
  count_as_fresh(result);
  return result;
}

CaseResult StateSearch::run_calls_freshly(const input::Seed& seed) {
  has_calls_in_corpus_ = true;
  if (fresh_.has_gpu() && seed.form() == input::Seed::Form::saved && fresh_.can_simulate(seed.saved())) {
    CaseResult simulated = fresh_.simulate(seed);
    if (simulated.is_clean()) return simulated;
  }
  return fresh_.run_checked(seed);
}

CaseResult StateSearch::settle(CaseResult result) {
  if (!result.error.empty() || !result.input.earlier.empty()) return result;
  const auto is_new = [this](const Finding& finding) { return is_new_failure(finding); };
  const auto failure = std::find_if(result.findings.begin(), result.findings.end(), is_new);
  if (failure == result.findings.end()) return settle_pass(std::move(result));
  if (!fresh_.keeps_state()) return result;

  // A failure that was dropped tends to come again at once, so it is tried ever less often.
  std::uint64_t& dropped = dropped_[failure->id(checker_.target().name)];
  const bool had_failed = std::exchange(has_failed_, true);
  if (dropped == 0 || std::has_single_bit(dropped)) {
    if (std::optional<CaseResult> reproduced = fresh_.reproduce(result.input, *failure)) return std::move(*reproduced);
  }
  if (checker_.runner().policy().has_used_views()) return result;  // the worker leaves that to a new process
  cuda_api::AllocationSites& sites = cuda_api::AllocationSites::instance();
  if (!had_failed && !sites.has_released()) return result;  // it is flaky
  if (sites.has_released()) sites.give_up();
  ++dropped;
  std::erase_if(result.findings, is_new);
  result.note_unchecked("after-failure",
                        "cases failed in a way that no fresh process shows, after a failed or discarded case may have "
                        "damaged the target's state");
  return result;
}

CaseResult StateSearch::settle_pass(CaseResult passed) {
  checker_.runner().look_at_host_variables();
  const bool has_time = fresh_.keeps_state() || fresh_.changes_host_variables() || seconds_left_without_state_ > 0;
  if (passed.hang() != nullptr || !has_time) return passed;
  const Stopwatch stopwatch;
  std::optional<CaseResult> hidden = find_hidden_failure(passed, /*may_start_gpu=*/false);
  seconds_left_without_state_ -= stopwatch.seconds();
  return hidden ? std::move(*hidden) : std::move(passed);
}

// One large case from a GPU may take the simulator longer than the whole share of a target that shows no state.
bool StateSearch::is_worth_simulating(const CaseResult& passed) const {
  constexpr double kSecondsOfLargestCase = 1;  // roughly, of those that the simulator takes at all
  constexpr double kLeastSeconds = 0.02;
  if (!fresh_.has_gpu() || fresh_.keeps_state() || fresh_.changes_host_variables()) return true;
  const double seconds = std::max({kLeastSeconds, seconds_left_without_state_, kShareWithoutState * search_seconds_});
  return Confirmer::is_small(passed, static_cast<std::size_t>(std::ceil(kSecondsOfLargestCase / seconds)));
}

std::optional<CaseResult> StateSearch::find_hidden_failure(const CaseResult& passed, bool may_start_gpu) {
  if (!is_worth_simulating(passed)) return std::nullopt;
  FreshChecker::Recheck recheck = fresh_.find_hidden_failure(
      passed, may_start_gpu, [this](const Finding& finding) { return is_new_failure(finding); });
  if (recheck.has_run) count_as_fresh(passed);
  return std::move(recheck.failed);
}

void StateSearch::begin_round(double search_seconds) {
  constexpr std::uint64_t kRoundsBetweenLooks = 256;  // a round may take only a few microseconds
  cuda_api::AllocationSites::instance().allow_releasing();
  ++rounds_;
  search_seconds_ = search_seconds;
  if (std::has_single_bit(rounds_) || rounds_ % kRoundsBetweenLooks == 0) checker_.runner().look_at_host_variables();
  sampler_ = fresh_.changes_host_variables() ? &with_host_variables_ : &without_state_;
  if (checker_.runner().policy().keeps_state()) sampler_ = &with_state_;
  sampler_->begin_round(search_seconds);
}

std::vector<CaseResult> StateSearch::end_round() {
  std::vector<CaseResult> interesting;
  sampler_->end_round([&](CaseResult passed) {
    if (!interesting.empty()) return;
    std::optional<CaseResult> result = gather_for_corpus(passed);
    if (!result) result = run_sample(std::move(passed));
    if (result) interesting.push_back(std::move(*result));
  });
  return interesting;
}

// A replay runs each input as a process's first call. So the corpus gets one input with several calls, or it would
// miss a new bug in what they keep.
std::optional<CaseResult> StateSearch::gather_for_corpus(const CaseResult& passed) {
  constexpr std::size_t kEarlierCalls = 7;
  if (has_calls_in_corpus_ || !fresh_.keeps_state() || !Confirmer::is_small(passed, kEarlierCalls + 1))
    return std::nullopt;
  if (calls_for_corpus_.size() < kEarlierCalls) {
    calls_for_corpus_.push_back(passed.input);
    return std::nullopt;
  }
  input::Input calls = passed.input;
  calls.earlier = std::move(calls_for_corpus_);
  return run_calls_freshly(input::Seed(std::move(calls)));
}

// The sample before follows as a second call. A workspace grows only a few times in the worker, but often in such a
// pair.
std::optional<CaseResult> StateSearch::run_sample(CaseResult passed) {
  if (fresh_.keeps_state()) {
    if (std::optional<input::Input> second = std::exchange(previous_sample_, passed.input)) {
      second->earlier = {std::move(passed.input)};
      passed.input = std::move(*second);
    }
  }
  return find_hidden_failure(passed, /*may_start_gpu=*/fresh_.keeps_state());
}

}  // namespace warpdiff::harness
