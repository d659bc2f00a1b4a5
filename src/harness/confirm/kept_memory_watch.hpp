// Decides whether views suit a target. They cut its one long run of calls into many short ones. That hides no bug in a
// workspace, which each call overwrites, or in a table that calls only read. But it would hide one in memory that
// builds up over thousands of calls. So this watches the kept memory itself, on which only the cases that run alone
// act.
//
// - If the same calls leave other contents each time that they are made, as with a counter, batching stops.
// - While calls change words that never changed before, as in a table that fills up, more cases run alone.
#pragma once

#include "harness/confirm/target_runner.hpp"

namespace warpdiff::harness {

// Its functions run cases, and return the result of the first that fails. They do nothing for a target that needs no
// views.
class KeptMemoryWatch {
 public:
  explicit KeptMemoryWatch(TargetRunner& runner) : runner_(runner) {}

  // Call it before each round. It acts only if cases have just stopped running alone.
  std::optional<CaseResult> before_round();

  // For a case that has passed alone, and has taken a path that no other has.
  std::optional<CaseResult> after_new_coverage(const input::Input& input);

 private:
  bool is_active() const;
  Bytes read_kept_memory() const;
  bool has_changed_new_words();
  std::optional<CaseResult> repeat(std::vector<input::Input> calls);
  std::optional<CaseResult> failure_of(const input::Input& call);

  TargetRunner& runner_;
  std::uint64_t watched_phase_ = 0;  // ViewSchedule::phase when `before_round` last acted
  Bytes contents_;                   // of the kept memory at that time
  std::vector<bool> has_changed_;    // for each of its words
};

}  // namespace warpdiff::harness
