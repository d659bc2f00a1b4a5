#pragma once

#include "support/random.hpp"
#include "tool/campaign/finding_keeper.hpp"
#include "tool/campaign/fuzz.hpp"
#include "tool/campaign/shared_corpus.hpp"
#include "tool/output/progress.hpp"

namespace warpdiff::tool {

// One target's part of a campaign: its workers, and the budget and the inputs that they share.
class TargetSearch {
 public:
  // What all targets have in common.
  struct Shared {
    CommandContext& context;
    const FuzzOptions& options;
    const Placement& placement;
    WorkerPool& pool;
    std::uint64_t seed;
  };

  TargetSearch(const Shared& shared, const std::string& target);
  TargetSearch(const TargetSearch&) = delete;
  TargetSearch& operator=(const TargetSearch&) = delete;

  // The target's demand, as it would be if the worker `without` had ended.
  Demand demand(WorkerPool::Number without = 0) const;
  void start(WorkerSlot slot);

  // Sends a plan to each worker that is ready, and stops those that have nothing left to do.
  void update_workers();

  // The workers whose time slice has ended, so that they may make way for another target.
  std::vector<WorkerPool::Number> take_ended_slices();

  // Ends a worker's search. The worker still shrinks what it has found. Does nothing for any other process.
  void dismiss(WorkerPool::Number number);

  // Ends the search and the shrinking, and starts nothing more.
  void halt();

  // Call this once every process has ended.
  void conclude();

  report::TargetProgress progress() const;

 private:
  struct SearchWorker {
    enum class Phase : std::uint8_t { starting, ready, running_seeds, searching };

    Phase phase = Phase::starting;
    bool is_dismissed = false;
    bool has_seeds = false;  // only one worker at a time runs the seed inputs
    bool owes_edges = false;
    std::vector<input::Input> suspects;  // until they have run
    std::uint64_t assigned_cases = 0;
    Statistics statistics;
    double rate = 0;
    double clock_at_start = 0;   // the target's clock when the process started
    double clock_at_plan = 0;    // and when it got its plan
    double startup_seconds = 0;  // its age by then
    double end_of_slice = 0;     // the age at which its time slice ends
    Stopwatch age;
    Stopwatch since_report;

    // Its part of the target's clock. That stands still while it compiles or shrinks.
    bool is_paused = false;
    double counted_seconds = 0;
    Stopwatch uncounted;
    double seconds() const { return counted_seconds + (is_paused ? 0 : uncounted.seconds()); }
  };

  // These are opened only when the target gets its first worker, since a program may have thousands of targets.
  struct TargetFiles {
    TargetFiles(const Shared& shared, TargetResult& result);

    fs::path log;
    protocol::BroadcastLog broadcasts;
    SharedCorpus corpus;
    FindingKeeper findings;
  };

  void find_seeds();
  bool is_over() const;
  bool is_time_spent() const;
  bool is_overdue() const;
  bool has_work(const SearchWorker& worker) const;
  std::uint64_t unassigned_cases() const;
  std::uint64_t room_for_workers() const;
  std::size_t count_workers(SearchWorker::Phase least, SearchWorker::Phase most) const;
  double clock_now() const;
  double clock_for_budget() const { return std::max(clock_, estimated_clock_); }
  Statistics statistics() const;

  void send_plan(WorkerPool::Number number, SearchWorker& worker);
  void stop_worker(WorkerPool::Number number, int signal);
  void receive(WorkerPool::Number number, const Event& event);
  void receive_progress(SearchWorker& worker, const protocol::SearchProgress& progress);
  void receive_end(WorkerPool::Number number, const std::optional<LastEvent>& last);
  void account_for(const SearchWorker& worker, const std::optional<LastEvent>& last);
  void receive_last(const LastEvent& last);
  void prepare_retry(const protocol::RetryNeeded& retry);
  void require_enough_time();
  void note_progress();
  void add_work(double seconds);
  void limit_log();

  Shared shared_;
  TargetResult& result_;  // its statistics are those of the workers that have ended
  Random random_;
  std::optional<TargetFiles> files_;
  std::map<WorkerPool::Number, SearchWorker> workers_;

  std::deque<std::string> seeds_;  // the paths of seed inputs that have yet to run
  std::optional<std::string> running_seed_;
  std::uint64_t cut_off_seeds_ = 0;
  std::optional<std::uint64_t> unread_inputs_;  // of the corpus, by the worker that has got furthest
  std::vector<input::Input> suspects_;
  std::set<std::string> skipped_;  // as in SearchPlan
  bool suspects_killed_batch_ = false;
  bool has_lost_batch_ = false;
  bool is_unbatched_ = false;
  bool may_survive_crashes_ = true;
  bool has_given_up_ = false;  // a worker's cases said nothing about the target's kernels
  bool has_lost_edges_ = false;
  bool is_halted_ = false;
  unsigned kills_ = 0;  // in a row

  double clock_ = 0;  // for how long at least one worker has searched, by the workers' reports
  // The same with the time since their last reports, once that has reached the budget. It is not the search's time: a
  // worker may have ended long before its last report is read, since a GPU lets processes end only one at a time.
  double estimated_clock_ = 0;
  double clock_at_progress_ = 0;
  double work_ = 0;  // the seconds of all its workers together
  double work_at_progress_ = 0;
  Stopwatch since_log_check_;
};

}  // namespace warpdiff::tool
