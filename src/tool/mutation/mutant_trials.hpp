// The trials that decide one kernel mutant's fate. This only decides, and runs nothing.
//
// The first trial replays the inputs and searches, with the mutant planted. A failure there kills the mutant only if a
// second trial shows that the unchanged kernels pass the same input. Both use two shortcuts: a worker that has warmed
// up, and limits that end a hang early. If either may have changed the outcome, the trials are repeated without them.
#pragma once

#include <functional>

#include "results/protocol/messages.hpp"

namespace warpdiff::mutation {

// Limits that are far above what any of the target's inputs needed in the `survey`, and never above the user's.
Settings with_tight_limits(Settings settings, const protocol::TrialFinished& survey);

class MutantTrials {
 public:
  enum class Outcome : std::uint8_t { open, killed, survived, unjudged, unchanged_kernels_fail };
  using WriteInput = std::function<std::string(const input::Input&)>;

  // `first` has the shortcuts. `full_settings` are the user's.
  MutantTrials(protocol::TrialJob first, Settings full_settings, WriteInput write_input)
      : with_mutant_(first),
        next_(std::move(first)),
        full_settings_(std::move(full_settings)),
        write_input_(std::move(write_input)) {}

  Outcome outcome() const { return outcome_; }

  // While the outcome is open.
  const protocol::TrialJob& next_job() const { return next_; }
  void take(protocol::TrialFinished finished);
  void give_up(std::string reason);

  // The latest trial with the mutant planted.
  const protocol::TrialJob& job_with_mutant() const { return with_mutant_; }
  const protocol::TrialFinished& result_with_mutant() const { return result_with_mutant_; }

  // The input that failed with the mutant, and its result with the unchanged kernels.
  const std::string& failing_path() const { return next_.paths.front(); }
  const CaseResult& unchanged_result() const { return unchanged_result_; }

  // For a killed mutant, the kind of finding. For one that was not judged, why.
  const std::string& reason() const { return reason_; }

 private:
  void take_with_mutant();
  void take_unchanged(protocol::TrialFinished finished);
  void repeat_without_shortcuts();

  protocol::TrialJob with_mutant_;
  protocol::TrialJob next_;
  Settings full_settings_;
  WriteInput write_input_;
  bool has_shortcuts_ = true;
  Outcome outcome_ = Outcome::open;
  protocol::TrialFinished result_with_mutant_;
  CaseResult unchanged_result_;
  std::string reason_;
};

// The first finding of the case that counts as a failure, or null.
const Finding* first_failure(const CaseResult& result, const protocol::TrialJob& job);

}  // namespace warpdiff::mutation
