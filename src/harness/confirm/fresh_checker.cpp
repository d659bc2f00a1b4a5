#include "harness/confirm/fresh_checker.hpp"

#include <algorithm>
#include <utility>

#include "cuda/session/allocation_sites.hpp"
#include "devices/budget_pause.hpp"
#include "harness/confirm/special_inputs.hpp"
#include "harness/confirm/unwritten_elements.hpp"
#include "harness/run/calls.hpp"
#include "input/format/file_format.hpp"
#include "results/report/record_finding.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {
namespace {

// The history's inputs, with `failing` after each. That shows a bug which needs one certain input directly before it.
std::vector<input::Input> interleaved(std::vector<input::Input> history, const input::Input& failing) {
  std::vector<input::Input> calls;
  for (input::Input& call : history) {
    if (!calls.empty()) calls.push_back(failing);
    calls.push_back(std::move(call));
  }
  return calls;
}

void note_failure_after_earlier_calls(CaseResult& alone) {
  alone.note_unchecked(
      "fails-after-earlier-calls",
      "an input passes alone, but fails after earlier calls: warpdiff fuzz makes a reproducer of such a bug");
}

}  // namespace

bool FreshChecker::keeps_state() const {
  return (runner_.policy().keeps_state() || cuda_api::AllocationSites::instance().has_released()) && is_available();
}

std::optional<Unchecked> FreshChecker::what_state_may_hide() const {
  const auto because = [](std::string_view cause) {
    return Unchecked{.reason = "not-fresh",
                     .text = fmt::format("they ran only after other cases, whose {} could hide a bug", cause)};
  };
  if (runner_.policy().keeps_state()) return because("kept state");
  const HostVariables& variables = runner_.host_variables();
  if (variables.use() == HostVariables::Use::unchanged) return std::nullopt;
  if (variables.use() == HostVariables::Use::unknown)
    return because("changes to host variables, which a stripped program does not show,");
  return because(fmt::format("changes to the host variable {}", variables.example()));
}

bool FreshChecker::can_simulate(const input::Input& input) {
  if (!has_gpu()) return true;
  if (!runner_.policy().may_cross_check()) return false;
  Bytes encoded = input::encode(input);
  if (simulable_ && simulable_->first == encoded) return simulable_->second;
  input::Input last = input;
  last.earlier.clear();
  CaseResult result =
      runner_.run_alone(runner_.first_runner(), input::Seed(std::move(last)), runner_.first_run_options());
  const bool is_small = result.hang() == nullptr && Confirmer::is_small(result, input.earlier.size() + 1);
  return simulable_.emplace(std::move(encoded), is_small).second;
}

CaseResult FreshChecker::run_checked(const input::Seed& seed, CaseChecker::Depth depth) {
  const TargetRunner::InFreshProcesses fresh(runner_);
  CaseResult result = checker_.run_checked(seed, depth);
  result.is_from_fresh_process = true;
  return result;
}

CaseResult FreshChecker::run_again_if_leaking(CaseResult failed) {
  if (!failed.is_left_early || !failed.obstacles.has_left_memory || failed.is_from_fresh_process || !is_available())
    return failed;
  CaseResult again = run_checked(input::Seed(failed.input));
  return again.findings.empty() ? std::move(failed) : std::move(again);
}

CaseResult FreshChecker::simulate(const input::Seed& seed) {
  if (has_gpu() && !runner_.policy().may_cross_check()) return {.error = "the target is not cross-checked"};
  const TargetRunner::InFreshProcesses fresh(runner_);
  CaseResult result = runner_.run_alone(runner_.devices().simulator(), seed);
  checker_.retry_with_other_poisons(result);
  const auto run = [&](const input::Input& varied) {
    return runner_.run_alone(runner_.devices().simulator(), input::Seed(varied));
  };
  sort_by_poison(result, run);
  sort_by_inputs(result, run);
  return result;
}

CaseResult FreshChecker::replay(const input::Seed& seed) {
  if (seed.has_earlier_calls() || !is_available()) return checker_.run_checked(seed);
  const auto may_hold_state = [&] { return keeps_state() || runner_.devices().may_hold_state(); };
  if (!has_gpu() && may_hold_state()) return replay_on_fresh_simulator(seed);
  const bool is_first = !std::exchange(has_replayed_, true);
  CaseResult result = checker_.run_checked(seed);
  // Confirming runs a case more than once, so even a process's first case may have met its own state.
  const bool was_fresh = is_first && !may_hold_state();
  if (was_fresh || !result.error.empty()) return result;
  if (!has_gpu() && may_hold_state()) return replay_on_fresh_simulator(seed);
  if (has_failure(result, checker_.target().name, checker_.settings())) return judge_failure(std::move(result));

  return judge_pass(std::move(result), !seed.saved().reproduces.empty());
}

// State may be kept where nothing shows it, so any target's inputs run again, as far as the time allows.
CaseResult FreshChecker::judge_pass(CaseResult passed, bool is_reproducer) {
  constexpr double kMostSecondsWithoutState = 2;
  runner_.look_at_host_variables();
  if (!keeps_state() && !changes_host_variables() && !is_reproducer &&
      seconds_without_state_ > kMostSecondsWithoutState) {
    passed.note_unchecked(
        "not-fresh",
        "they ran after other inputs, which could hide a bug only if the target keeps state in host variables");
    return passed;
  }
  const Stopwatch stopwatch;
  Recheck recheck = find_hidden_failure(passed, keeps_state(), [](const Finding&) { return true; });
  seconds_without_state_ += stopwatch.seconds();
  if (recheck.failed) {
    runner_.policy().note_state();
    recheck.failed->adaptation = passed.adaptation;
    return std::move(*recheck.failed);
  }
  const std::optional<Unchecked> hidden = recheck.has_run ? std::nullopt : what_state_may_hide();
  if (hidden) passed.note_unchecked(hidden->reason, hidden->text);
  return passed;
}

// The first few inputs also run one after another. That changes no verdict, but the user should know if it fails.
CaseResult FreshChecker::replay_on_fresh_simulator(const input::Seed& seed) {
  constexpr std::size_t kMostCalls = 4;
  const std::string& target = checker_.target().name;
  CaseResult alone = run_checked(seed);
  if (!alone.is_clean() || !keeps_state() || first_passed_.size() == kMostCalls) return alone;
  input::Input calls = alone.input;
  calls.earlier = first_passed_;
  first_passed_.push_back(alone.input);
  if (!calls.earlier.empty() && has_failure(simulate(input::Seed(std::move(calls))), target, checker_.settings()))
    note_failure_after_earlier_calls(alone);
  return alone;
}

// For a replayed input that failed after others had run.
CaseResult FreshChecker::judge_failure(CaseResult failed) {
  const std::string& target = checker_.target().name;
  const Finding& finding = *std::find_if(failed.findings.begin(), failed.findings.end(), [&](const Finding& one) {
    return report::is_failure(one, target, checker_.settings());
  });
  const input::Seed seed(failed.input);
  // A GPU is too slow to start for each failure of a target that shows no sign of state.
  if (has_gpu() && !keeps_state()) return failed;
  // Once a GPU has shown that this finding needs earlier calls, the simulator's word on other inputs will do.
  const bool is_explained = needs_earlier_calls_.contains(finding.id(target));
  CaseResult alone = is_explained && checker_.confirmer().can_simulate(failed) ? simulate(seed) : run_checked(seed);
  alone.adaptation = failed.adaptation;
  if (!alone.error.empty()) return failed;
  if (has_failure(alone, target, checker_.settings())) return alone;
  if (!is_explained) {
    const std::optional<CaseResult> reproduced = reproduce(failed.input, finding);
    if (!reproduced || reproduced->input.earlier.empty()) return failed;  // it is flaky
    needs_earlier_calls_.insert(finding.id(target));
  }
  note_failure_after_earlier_calls(alone);
  return alone;
}

FreshChecker::Recheck FreshChecker::find_hidden_failure(const CaseResult& passed, bool may_start_gpu,
                                                        const std::function<bool(const Finding&)>& is_wanted) {
  constexpr unsigned kMostRefutations = 3;
  const std::string& target = checker_.target().name;
  const auto wanted_in = [&](const CaseResult& result) -> const Finding* {
    const auto found = std::find_if(result.findings.begin(), result.findings.end(), [&](const Finding& finding) {
      return report::is_failure(finding, target, checker_.settings()) && is_wanted(finding);
    });
    return found != result.findings.end() ? &*found : nullptr;
  };
  if (!is_available()) return {};
  if (runner_.has_just_passed_fresh_simulator(passed.input)) return {.has_run = true};
  const input::Seed seed(passed.input);
  std::string suspected;
  if (has_gpu() && checker_.confirmer().can_simulate(passed)) {
    const CaseResult simulated = simulate(seed);
    const Finding* finding = wanted_in(simulated);
    if (finding != nullptr) suspected = finding->id(target);
    if (finding != nullptr ? refutations_[suspected] >= kMostRefutations : simulated.error.empty() || !may_start_gpu)
      return {.has_run = simulated.error.empty()};
  } else if (has_gpu() && !may_start_gpu) {
    return {};
  }
  std::optional<BudgetPause> pause;  // so that the end of the budget loses no failure that has been seen
  if (!suspected.empty()) pause.emplace();
  CaseResult result = run_checked(seed);
  if (wanted_in(result) != nullptr) return {.has_run = true, .failed = std::move(result)};
  if (!suspected.empty()) ++refutations_[suspected];
  return {.has_run = result.error.empty()};
}

bool FreshChecker::shows(const input::Input& input, const Finding& finding) {
  const input::Seed seed(input);
  const CaseResult simulated = can_simulate(input) ? simulate(seed) : CaseResult();
  if (find_same_bug(simulated.findings, finding) != nullptr) return true;
  if (!has_gpu()) return false;
  const CaseResult result = run_checked(seed, CaseChecker::Depth::chosen_device);
  return find_same_bug(result.findings, finding) != nullptr;
}

std::optional<CaseResult> FreshChecker::reproduce(const input::Input& input, const Finding& finding) {
  constexpr double kMostSeconds = 60;
  constexpr std::size_t kSome = 32;
  constexpr std::size_t kMany = 1024;
  const CaseHistory& history = runner_.history();
  input::Input alone = input;
  alone.reproduces.clear();
  const std::array<std::function<std::vector<input::Input>()>, 7> earlier_calls{
      [&] { return std::vector<input::Input>(); }, [&] { return std::vector{alone}; },
      [&] { return history.latest(kSome); },       [&] { return interleaved(history.first(kSome), alone); },
      [&] { return history.latest(kMany); },       [&] { return history.latest(history.size()); },
      [&] { return history.repeated(); }};

  const BudgetPause pause;
  const Stopwatch stopwatch;
  // Views may have caused the failure, and each try starts a GPU. An unbatched worker would try the longer runs.
  const std::size_t tries = runner_.policy().has_used_views() ? 3 : earlier_calls.size();
  for (const auto& make_earlier : std::span(earlier_calls).first(tries)) {
    input::Input candidate = alone;
    candidate.earlier = make_earlier();
    const bool needs_simulator = finding.device == DeviceKind::sim;
    CaseResult result =
        run_checked(input::Seed(std::move(candidate)),
                    needs_simulator ? CaseChecker::Depth::with_simulator : CaseChecker::Depth::chosen_device);
    if (find_same_bug(result.findings, finding) != nullptr) {
      if (!result.input.earlier.empty()) runner_.policy().note_state();
      return result;
    }
    if (stopwatch.seconds() > kMostSeconds) break;
  }
  return std::nullopt;
}

CaseResult FreshChecker::with_history(CaseResult fatal) const {
  fatal.input.earlier = runner_.calls_that_left_state();
  return fatal;
}

}  // namespace warpdiff::harness
