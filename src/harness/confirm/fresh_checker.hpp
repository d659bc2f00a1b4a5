// Makes a verdict depend on the input alone. Real launchers keep workspaces, module variables and attributes, so the
// cases that ran before in a process may hide a bug, or cause one. The verdict that counts is that of a fresh process.
//
// A fresh process takes about a millisecond on the simulator, and about a second on a GPU. So on a GPU, a case that
// passes in this process and on a fresh simulator counts as passing.
#pragma once

#include <map>
#include <set>

#include "harness/confirm/case_checker.hpp"

namespace warpdiff::harness {

class FreshChecker {
 public:
  // Make it before the target's first case.
  explicit FreshChecker(CaseChecker& checker) : checker_(checker), runner_(checker.runner()) {
    runner_.watch_host_variables();
  }

  bool is_available() const { return runner_.devices().fresh_processes().is_available(); }
  bool has_gpu() const { return runner_.devices().has_gpu(); }
  bool keeps_state() const;  // that CUDA calls or failures have shown
  bool changes_host_variables() const { return runner_.host_variables().use() == HostVariables::Use::changing; }

  // For passing cases that ran in no fresh process. Empty if there is no sign that this could hide a bug.
  std::optional<Unchecked> what_state_may_hide() const;

  // As CaseChecker::run_checked, with a fresh process for each run.
  CaseResult run_checked(const input::Seed& seed, CaseChecker::Depth depth = CaseChecker::Depth::with_simulator);

  // The same on the simulator alone. The result has an error if the target is not cross-checked.
  CaseResult simulate(const input::Seed& seed);

  // Whether the simulator would run the input in a reasonable time. On a GPU, it takes a run to tell.
  bool can_simulate(const input::Input& input);

  // The verdict on a saved input, whatever has run before.
  CaseResult replay(const input::Seed& seed);

  // A huge case that ends in its launch skips the target's own cudaFree. This gives the result of a fresh process for
  // such a case, so that it is shrunk in fresh processes too.
  CaseResult run_again_if_leaking(CaseResult failed);

  // The same for one that has passed in this process.
  CaseResult judge_pass(CaseResult passed, bool is_reproducer = false);

  struct Recheck {
    bool has_run = false;              // in a fresh process
    std::optional<CaseResult> failed;  // its result there, if that has a failure for which `is_wanted` holds
  };

  // For a case that passed in this process. One that the simulator cannot run is tried only if this `may_start_gpu`.
  Recheck find_hidden_failure(const CaseResult& passed, bool may_start_gpu,
                              const std::function<bool(const Finding&)>& is_wanted);

  // Whether a fresh process shows that finding.
  bool shows(const input::Input& input, const Finding& finding);

  // For an input that showed the finding in this process. Returns a result from a fresh process that shows it too, with
  // earlier calls if it needs them; or nothing, if none does.
  std::optional<CaseResult> reproduce(const input::Input& input, const Finding& finding);

  // For a case that has ended this process. Gives it the earlier calls that it may need, so that a new one can tell.
  CaseResult with_history(CaseResult fatal) const;

 private:
  CaseResult replay_on_fresh_simulator(const input::Seed& seed);
  CaseResult judge_failure(CaseResult failed);

  CaseChecker& checker_;
  TargetRunner& runner_;
  bool has_replayed_ = false;
  double seconds_without_state_ = 0;             // spent on fresh runs of a target that has shown no state
  std::set<std::string> needs_earlier_calls_;    // ids
  std::vector<input::Input> first_passed_;       // in a replay
  std::map<std::string, unsigned> refutations_;  // by id: how often a GPU passed what failed on the simulator
  std::optional<std::pair<Bytes, bool>>
      simulable_;  // the input that `can_simulate` was last asked about, and its answer
};

}  // namespace warpdiff::harness
