#pragma once

#include "results/protocol/broadcast_log.hpp"
#include "tool/campaign/worker_pool.hpp"

namespace warpdiff::tool {

// Takes one target's findings from the first word of them to their report. Each is saved at once, shrunk by one
// process, tried in a new one, and then never written again. Those of earlier campaigns are replayed first.
class FindingKeeper {
 public:
  FindingKeeper(CommandContext& command, WorkerPool& crew, TargetResult& result, const protocol::BroadcastLog& bulletin,
                fs::path log);

  // The search must wait for this, since it should neither report what is known nor trust what has been mended.
  bool is_replaying() const { return !earlier_.empty(); }

  // Earlier reproducers that no longer show their finding, though they may show another.
  std::vector<protocol::Task> take_seeds() { return std::exchange(seeds_, {}); }

  // For a replay, or for shrinking a finding that no worker is left to shrink.
  bool wants_seat() const;
  void start(WorkerSlot seat);

  bool is_shrinking() const { return !unsettled_.empty(); }
  std::size_t known_count() const { return known_.size(); }

  // Takes the events that mean the same from every process.
  void receive(WorkerPool::Number from, const Event& event);
  void count(const std::map<std::string, std::uint64_t>& cases_by_id);
  void forget(WorkerPool::Number ended);

  // Ends its own processes and starts no more.
  void halt();

  // Once every process has ended, reports what is left as it is.
  void settle_all();

 private:
  struct Unsettled {
    WorkerPool::Number shrinker = 0;
    bool is_on_trial = false;
  };

  report::SavedFinding& saved(const std::string& id) const;
  const std::string* next_to_shrink() const;
  void announce(const std::string& id, WorkerPool::Number shrinker = 0);
  void receive_reproducer(WorkerPool::Number from, Reproducer reproducer);
  void start_errand(const Job& job, WorkerSlot seat, WorkerPool::Handlers handlers, bool is_guest = false);
  void start_replay(WorkerSlot seat);
  bool adopt(const std::string& id, const CaseResult& verdict);
  void start_shrinking(const std::string& id, WorkerSlot seat);
  void start_trial(const std::string& id, WorkerSlot seat);
  void save(report::SavedFinding& finding, OutputFolder::Replace replace);
  void settle(const std::string& id);

  CommandContext& command_;
  WorkerPool& crew_;
  TargetResult& result_;
  const protocol::BroadcastLog& bulletin_;
  fs::path log_;

  std::deque<std::string> earlier_;  // ids in the output folder that have yet to be replayed
  std::set<std::string> stale_;      // those whose input does not show them
  std::vector<protocol::Task> seeds_;
  std::set<std::string> known_;
  std::map<std::string, Unsettled> unsettled_;
  std::set<WorkerPool::Number> errands_;
  bool may_batch_replay_ = true;
  bool is_replay_running_ = false;
  bool is_halted_ = false;
  unsigned kills_ = 0;  // of errands, in a row
};

}  // namespace warpdiff::tool
