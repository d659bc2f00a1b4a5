#pragma once

#include "results/protocol/broadcast_log.hpp"
#include "tool/campaign/finding_state.hpp"
#include "tool/campaign/worker_pool.hpp"

namespace warpdiff::tool {

// Takes one target's findings from their first event to their report, through the states of finding_state.hpp. Each is
// saved at once, shrunk by one process, verified in a new one, and then never written again. The findings of earlier
// campaigns are replayed first. The processes that it starts for these jobs are its "helpers".
class FindingKeeper {
 public:
  FindingKeeper(CommandContext& context, WorkerPool& pool, TargetResult& result,
                const protocol::BroadcastLog& broadcasts, fs::path log);

  // The search must wait for the replay, which tells which findings are known and which have been fixed.
  bool is_replaying() const { return first_in(FindingState::awaiting_replay) != nullptr; }

  // The paths of earlier reproducers that no longer show their finding. They make good seeds, as they may show another.
  std::vector<std::string> take_seeds() { return std::exchange(seeds_, {}); }

  // Whether it needs a helper: to replay, or to shrink a finding whose worker has ended.
  bool wants_slot() const;
  void start(WorkerSlot slot);

  bool is_shrinking() const;
  std::size_t known_count() const { return known_.size(); }

  // Handles the events that mean the same from a search's worker as from a helper.
  void receive(WorkerPool::Number from, const Event& event);
  void count(const protocol::CasesById& cases_by_id);
  void on_process_end(WorkerPool::Number ended);

  // Kills its helpers, and starts no more.
  void halt();

  // Call this once every process has ended. It reports the remaining findings as they are.
  void report_remaining();

 private:
  struct Tracked {
    FindingState state = FindingState::unseen;
    WorkerPool::Number shrinker = 0;  // counts only while the state is `shrinking`
  };

  // The only place where a state changes. Saves and prints as the transition says, and does nothing if it is refused.
  void advance(const std::string& id, FindingStep step);

  FindingState state_of(const std::string& id) const { return findings_.at(id).state; }
  const std::string* first_in(FindingState state) const;
  report::SavedFinding& entry_of(const std::string& id);
  void announce(const std::string& id, WorkerPool::Number shrinker = 0);
  void receive_reproducer(WorkerPool::Number from, Reproducer reproducer);
  WorkerPool::Number start_helper(const Job& job, WorkerSlot slot, WorkerPool::Handlers handlers,
                                  bool is_extra = false);
  void start_replay(WorkerSlot slot);
  void receive_replayed(const std::string& id, const CaseResult& replayed);
  void start_shrinking(const std::string& id, WorkerSlot slot);
  void start_verifying(const std::string& id, WorkerSlot slot);
  void receive_verified(const std::string& id, const CaseResult& replayed, Reproducer::Stage saved_stage);

  CommandContext& context_;
  WorkerPool& pool_;
  TargetResult& result_;
  const protocol::BroadcastLog& broadcasts_;
  fs::path log_;

  std::map<std::string, Tracked> findings_;  // by id
  std::set<std::string> known_;              // the ids that have been broadcast, including warnings and suppressed ones
  std::vector<std::string> seeds_;
  std::set<WorkerPool::Number> helpers_;
  bool may_batch_replay_ = true;
  bool is_replay_running_ = false;
  bool is_halted_ = false;
  unsigned kills_ = 0;  // of helpers, in a row
};

}  // namespace warpdiff::tool
