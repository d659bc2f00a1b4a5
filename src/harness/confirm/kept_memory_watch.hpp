// Decides whether views suit a target. They cut its one long run of calls into many short ones. That hides no bug in a
// workspace, which each call overwrites, or in a table that calls only read. But it would hide one in memory that
// builds up over thousands of calls. So this watches the kept memory, whenever some cases have run alone on it.
//
// - If the same calls leave other contents each time that they are made, as with a counter, batching stops.
// - While calls change words that never changed before, as in a table that fills up, more cases run alone.
// - A word that only rare calls change passes both tests. So in a few views, each word that has ever changed gets a
// wild
//   value. If any case depends on such a word, it then fails in its batch but not alone, which stops batching too.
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
  bool note_changes(ByteView other_contents);
  void disturb_views();
  std::optional<CaseResult> repeat(std::vector<input::Input> calls);
  std::optional<CaseResult> failure_of(const input::Input& call);

  TargetRunner& runner_;
  std::uint64_t watched_phase_ = 0;  // ViewSchedule::phase when `before_round` last acted
  Bytes contents_;                   // of the kept memory at that time
  std::size_t next_slot_ = 0;
  std::vector<bool> has_changed_;  // for each of its words
};

}  // namespace warpdiff::harness
