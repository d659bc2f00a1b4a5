#pragma once

#include "harness/confirm/case_history.hpp"
#include "harness/confirm/execution_policy.hpp"
#include "harness/confirm/host_variables.hpp"
#include "harness/confirm/slot_history.hpp"
#include "harness/run/devices.hpp"
#include "input/format/seed.hpp"

namespace warpdiff::harness {

// Runs one target's cases, and lets its policy learn from each. It confirms nothing.
class TargetRunner {
 public:
  TargetRunner(Devices& devices, const Target& target);

  Devices& devices() const { return devices_; }
  const Target& target() const { return target_; }
  ExecutionPolicy& policy() { return policy_; }
  const ExecutionPolicy& policy() const { return policy_; }

  // A case's first run is in the policy's mode, with these options.
  Runner& first_runner() const;
  devices::RunOptions first_run_options() const {
    return {.max_iterations = devices_.has_gpu() ? gpu_iterations_ : UINT32_MAX};
  }
  // For a target whose loops were long enough to be stopped in a first run, though they do end.
  void allow_longer_loops() { gpu_iterations_ = std::min(gpu_iterations_, UINT32_MAX / 8) * 8; }

  // From now on, a huge case is cut short if it needs more work than that: see devices/huge_case.hpp.
  void limit_huge_work(std::uint64_t most) { most_huge_work_ = most; }
  // Enough to run that case again, and the cases that shrinking makes of it.
  void limit_huge_work_to_that_of(const CaseResult& result) { most_huge_work_ = 2 * result.huge_work; }
  // Runs a case on the simulator, with only the free work, and in a fresh process if there is one. See
  // RunOptions::is_probe.
  CaseResult run_probe(const input::Seed& seed);

  // While one exists, each `run_alone` takes a fresh process.
  class InFreshProcesses {
   public:
    explicit InFreshProcesses(TargetRunner& runner) : runner_(runner) { ++runner_.fresh_scopes_; }
    InFreshProcesses(const InFreshProcesses&) = delete;
    InFreshProcesses& operator=(const InFreshProcesses&) = delete;
    ~InFreshProcesses() { --runner_.fresh_scopes_; }

   private:
    TargetRunner& runner_;
  };

  const CaseHistory& history() const { return history_; }
  SlotHistory& slot_history() { return slot_history_; }

  // From now on, looks at them after each of the first few cases, and whenever `look_at_host_variables` is called.
  void watch_host_variables() { host_variables_.emplace(); }
  void look_at_host_variables();
  const HostVariables& host_variables() const { return host_variables_.value(); }

  // The inputs that may have left the state that the next case meets. Empty if there is no sign of any.
  std::vector<input::Input> calls_that_left_state() const;

  // An input with earlier calls always takes a fresh process. So does a cross-check once the GPU holds state, since the
  // simulator has memory of its own.
  CaseResult run_alone(Runner& runner, const input::Seed& seed, const devices::RunOptions& options = {});

  // Whether that input's cross-check was the last to pass in a fresh process. It then needs no other such process.
  bool has_just_passed_fresh_simulator(const input::Input& input) const;

  // First runs of the feed's cases. It starts no more of them once the policy wants them to run in another way.
  BatchCounts run_feed(Feed& feed, std::size_t batch_size, devices::RunOptions options);

 private:
  class LearningFeed;

  CaseResult run_once(Runner& runner, const input::Seed& seed, devices::RunOptions options);
  void learn_from(const CaseRun& run, std::optional<std::size_t> slot_with_views = std::nullopt);
  void notice_hidden_kernels();

  Devices& devices_;
  const Target& target_;
  ExecutionPolicy policy_;
  bool has_hidden_kernels_ = false;
  CaseHistory history_;
  SlotHistory slot_history_;
  std::optional<HostVariables> host_variables_;
  std::size_t calls_until_host_change_ = 0;  // how many of the history's inputs had run by the latest change
  unsigned fresh_scopes_ = 0;
  Bytes passed_fresh_simulator_;  // an encoded input
  std::uint64_t most_huge_work_ = devices::kUnlimitedWork;
  std::uint32_t gpu_iterations_ = 1 << 15;  // a GPU thread takes seconds to reach the limit of --max-iterations
};

}  // namespace warpdiff::harness
