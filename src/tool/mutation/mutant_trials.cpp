#include "tool/mutation/mutant_trials.hpp"

#include "results/report/record_finding.hpp"
#include "support/process.hpp"

namespace warpdiff::mutation {

Settings with_tight_limits(Settings settings, const protocol::TrialFinished& survey) {
  constexpr std::uint64_t kMargin = 16;
  constexpr std::uint64_t kLeastIterations = 1 << 14;
  constexpr std::uint64_t kSpareBytes = std::uint64_t{1} << 30;
  constexpr double kLeastSeconds = 2;
  const std::uint64_t iterations = std::max(kMargin * survey.most_steps, kLeastIterations);
  settings.max_iterations = static_cast<std::uint32_t>(std::min<std::uint64_t>(settings.max_iterations, iterations));
  settings.limits[kMaxSteps] = std::min(settings.limits[kMaxSteps], kMargin * iterations);
  const double seconds = std::max(kMargin * survey.longest_seconds, kLeastSeconds);
  settings.timeout_seconds = settings.timeout_seconds > 0 ? std::min(settings.timeout_seconds, seconds) : seconds;
  const std::uint64_t bytes = 2 * survey.peak_memory + kSpareBytes;
  const std::uint64_t allowed = settings.memory_limit.value_or(usable_memory() / 2);
  settings.memory_limit = allowed != 0 ? std::min(allowed, bytes) : bytes;
  return settings;
}

const Finding* first_failure(const CaseResult& result, const protocol::TrialJob& job) {
  const auto found = std::find_if(result.findings.begin(), result.findings.end(), [&](const Finding& finding) {
    return report::is_failure(finding, job.target, job.settings);
  });
  return found != result.findings.end() ? &*found : nullptr;
}

void MutantTrials::take(protocol::TrialFinished finished) {
  if (next_.mutant == 0) return take_unchanged(std::move(finished));
  result_with_mutant_ = std::move(finished);
  take_with_mutant();
}

void MutantTrials::give_up(std::string reason) {
  outcome_ = Outcome::unjudged;
  reason_ = std::move(reason);
}

void MutantTrials::take_with_mutant() {
  const protocol::TrialFinished& result = result_with_mutant_;
  if (!result.has_failed && result.has_planted) {
    outcome_ = Outcome::survived;
    return;
  }
  // A program may launch a kernel only once in a process.
  if (!result.has_failed)
    return has_shortcuts_ ? repeat_without_shortcuts() : give_up("its kernel was not launched again");

  const Finding* failure = first_failure(result.last, with_mutant_);
  const bool has_run_out_of_steps = result.last.error.find(kLimitTraits[kMaxSteps].option) != std::string::npos;
  if (failure == nullptr && !has_run_out_of_steps) return give_up(result.last.error);
  reason_ = name_of(failure != nullptr ? failure->kind : Kind::hang);
  const bool was_replayed = result.inputs_passed < with_mutant_.paths.size() && result.last.input.earlier.empty();
  next_.mutant = 0;
  next_.search = {};
  next_.paths = {was_replayed ? with_mutant_.paths[result.inputs_passed] : write_input_(result.last.input)};
}

void MutantTrials::take_unchanged(protocol::TrialFinished finished) {
  constexpr std::uint64_t kLeastMargin = 4;
  const bool is_near_limit =
      reason_ == name_of(Kind::hang) && kLeastMargin * finished.most_steps > with_mutant_.settings.max_iterations;
  if (has_shortcuts_ && (finished.has_failed || is_near_limit)) return repeat_without_shortcuts();
  unchanged_result_ = std::move(finished.last);
  if (!finished.has_failed && !result_with_mutant_.has_planted)
    return give_up("a case failed before the mutant had run, and then passed");
  if (finished.has_failed && first_failure(unchanged_result_, next_) == nullptr)
    return give_up(unchanged_result_.error);
  outcome_ = finished.has_failed ? Outcome::unchanged_kernels_fail : Outcome::killed;
}

// An input that has failed goes first, since a search that its time ends may not come to it again.
void MutantTrials::repeat_without_shortcuts() {
  if (next_.mutant == 0) with_mutant_.paths.insert(with_mutant_.paths.begin(), failing_path());
  has_shortcuts_ = false;
  with_mutant_.settings = full_settings_;
  with_mutant_.warms_up = false;
  next_ = with_mutant_;
}

}  // namespace warpdiff::mutation
