#include "harness/confirm/target_runner.hpp"

#include "cuda/api/foreign_libraries.hpp"
#include "harness/run/calls.hpp"
#include "harness/run/front_end.hpp"
#include "harness/run/host_coverage.hpp"
#include "input/format/file_format.hpp"

namespace warpdiff::harness {
namespace {

ExecutionPolicy::Mode first_mode_on(const Devices& devices) {
  if (!devices.has_gpu()) return ExecutionPolicy::Mode::simulator;
  return devices.settings().as_shipped ? ExecutionPolicy::Mode::as_shipped : ExecutionPolicy::Mode::batched;
}

}  // namespace

// Learns from each result of another feed, and ends that feed when the policy changes its mode or its use of views.
class TargetRunner::LearningFeed : public Feed {
 public:
  LearningFeed(TargetRunner& runner, Feed& feed, bool has_views)
      : runner_(runner),
        feed_(feed),
        has_views_(has_views),
        first_mode_(runner.policy_.mode()),
        first_phase_(runner.policy_.views().phase()) {}

  input::Source* next(std::size_t slot) override {
    const ExecutionPolicy& policy = runner_.policy_;
    return policy.mode() == first_mode_ && policy.views().phase() == first_phase_ ? feed_.next(slot) : nullptr;
  }

  void take(std::size_t slot, const CaseRun& run) override {
    runner_.learn_from(run, has_views_ ? std::optional(slot) : std::nullopt);
    feed_.take(slot, run);
  }

 private:
  TargetRunner& runner_;
  Feed& feed_;
  bool has_views_;
  ExecutionPolicy::Mode first_mode_;
  std::uint64_t first_phase_;
};

inline void TargetRunner::learn_from(const CaseRun& run, std::optional<std::size_t> slot_with_views) {
  const CaseResult& result = run.result();
  policy_.learn_from(result.obstacles);
  if (!slot_with_views) policy_.views().count_case_alone();
  if (result.obstacles.has_left_memory) [[unlikely]] {
    policy_.note_left_memory(/*is_on_purpose=*/result.obstacles.has_kept_memory);
    devices_.note_state();
    // What a failed case leaves is more often memory that it did not get to free.
    if (result.findings.empty() && !result.is_left_early) policy_.note_state();
  }
  if (!history_.wants(policy_.keeps_state())) return history_.skip();
  if (policy_.keeps_state()) devices_.note_state();
  // The process's own history is that of the kept memory itself, which a case with views leaves as it is.
  if (slot_with_views && result.is_clean()) {
    slot_history_.add(*slot_with_views, run.record());
  } else if (slot_with_views) {
    slot_history_.add_failure(*slot_with_views, run.input_so_far());
  } else if (result.error.empty() && !result.is_left_early && !has_failure(result, target_.name, devices_.settings())) {
    history_.add(run.record());
  }
  look_at_host_variables();
  clear_host_counters();  // that may have run templates that were compiled with coverage
}

void TargetRunner::look_at_host_variables() {
  if (!host_variables_ || policy_.keeps_state() || !host_variables_->look()) return;
  calls_until_host_change_ = history_.size();
  if (host_variables_->use() == HostVariables::Use::changing) history_.want_all();
}

std::vector<input::Input> TargetRunner::calls_that_left_state() const {
  const bool keeps_changing = policy_.keeps_state() || host_variables().use() == HostVariables::Use::changing;
  return history_.first(keeps_changing ? history_.size() : calls_until_host_change_);
}

TargetRunner::TargetRunner(Devices& devices, const Target& target)
    : devices_(devices),
      target_(target),
      policy_(target.name, first_mode_on(devices), [&devices](const std::string& line) { devices.notify(line); }) {
  if (front_end != nullptr) policy_.stop_batching("an interpreter runs one case at a time");
  if (!target.may_batch) policy_.stop_batching("it is registered with .unbatched()");
  notice_hidden_kernels();
}

// Any case may open a library. Asking takes too long for each case of a batch, so it is done after each run.
void TargetRunner::notice_hidden_kernels() {
  if (has_hidden_kernels_) return;
  const std::string problem = cuda_api::why_kernels_are_hidden();
  if (problem.empty()) return;
  has_hidden_kernels_ = true;
  if (devices_.has_gpu()) {
    policy_.use_shipped_code(problem);
  } else {
    devices_.notify(problem);
  }
}

Runner& TargetRunner::first_runner() const {
  if (policy_.mode() == ExecutionPolicy::Mode::simulator) return devices_.simulator();
  return policy_.mode() == ExecutionPolicy::Mode::as_shipped ? devices_.shipped() : devices_.instrumented();
}

CaseResult TargetRunner::run_alone(Runner& runner, const input::Seed& seed, const devices::RunOptions& options) {
  CaseResult result = run_once(runner, seed, options);
  if (!result.has_protected_shared_page || std::none_of(result.findings.begin(), result.findings.end(), is_symptom))
    return result;

  // The failure may be that of a system call on a protected page. Keep only the races of such a run.
  devices::RunOptions sparing = options;
  sparing.spares_shared_pages = true;
  CaseResult again = run_alone(runner, seed, sparing);
  for (const Finding& finding : result.findings) {
    if (finding.is_between_commands) again.add(finding);
  }
  return again;
}

CaseResult TargetRunner::run_probe(const input::Seed& seed) {
  std::optional<InFreshProcesses> fresh;
  if (devices_.fresh_processes().is_available()) fresh.emplace(*this);
  return run_once(devices_.simulator(), seed, {.most_huge_work = 0, .is_probe = true});
}

CaseResult TargetRunner::run_once(Runner& runner, const input::Seed& seed, devices::RunOptions options) {
  options.most_huge_work = std::min(options.most_huge_work, most_huge_work_);
  const bool simulates = &runner == &devices_.simulator();
  const bool is_cross_check = simulates && devices_.has_gpu();
  if (fresh_scopes_ == 0 && !seed.has_earlier_calls() && !(is_cross_check && devices_.may_hold_state()) &&
      !(simulates && devices_.needs_other_multiprocessors(seed))) {
    const std::unique_ptr<input::Source> source = seed.make_source();
    const CaseRun& run = runner.run(target_, *source, options);
    learn_from(run);
    notice_hidden_kernels();
    return run.snapshot();
  }
  using FreshMode = FreshProcesses::Mode;
  const FreshMode on_gpu = &runner == &devices_.shipped() ? FreshMode::shipped : FreshMode::instrumented;
  CaseResult result =
      devices_.fresh_processes().run(target_.name, seed, simulates ? FreshMode::simulator : on_gpu, options);
  if (is_cross_check && result.is_clean() && !result.discarded && !result.suspected_read && !result.has_hidden_overlap)
    passed_fresh_simulator_ = input::encode(result.input);
  // Memory that the case left is no sign of state here: a fresh process has not seen where cases free theirs.
  policy_.learn_from(result.obstacles);
  return result;
}

bool TargetRunner::has_just_passed_fresh_simulator(const input::Input& input) const {
  return !passed_fresh_simulator_.empty() && passed_fresh_simulator_ == input::encode(input);
}

BatchCounts TargetRunner::run_feed(Feed& feed, std::size_t batch_size, devices::RunOptions options) {
  options.most_huge_work = most_huge_work_;
  LearningFeed learning(*this, feed, options.has_views);
  const BatchCounts counts = first_runner().run(target_, learning, batch_size, options);
  notice_hidden_kernels();
  return counts;
}

}  // namespace warpdiff::harness
