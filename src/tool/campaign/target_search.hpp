#pragma once

#include "support/random.hpp"
#include "tool/campaign/campaign_edges.hpp"
#include "tool/campaign/finding_keeper.hpp"
#include "tool/campaign/fuzz.hpp"
#include "tool/campaign/shared_corpus.hpp"
#include "tool/output/progress.hpp"

namespace warpdiff::tool {

// One target's part of a campaign: its workers, and the budget and the inputs that they share.
class TargetSearch {
 public:
  // What all targets have in common.
  struct Context {
    CommandContext& command;
    const FuzzOptions& options;
    const Placement& placement;
    WorkerPool& crew;
    Footprints& footprints;
    std::uint64_t seed;
  };

  TargetSearch(const Context& context, const std::string& target);
  TargetSearch(const TargetSearch&) = delete;
  TargetSearch& operator=(const TargetSearch&) = delete;

  // As if the worker `without` had left.
  Demand demand(WorkerPool::Number without = 0) const;
  void start(WorkerSlot seat);

  // Sets workers going that are ready, and stops those that have nothing left to do.
  void tend();

  // Its workers that have searched for long enough to make way for another target.
  std::vector<WorkerPool::Number> take_ended_turns();

  // It still shrinks what it has found. Does nothing for a process that is not one of its workers.
  void dismiss(WorkerPool::Number number);

  // Stops shrinking too, and starts nothing more.
  void halt();

  // Once every process has ended.
  void conclude();

  report::Progress progress() const;

 private:
  struct Member {
    enum class Phase : std::uint8_t { starting, ready, running_seeds, searching };

    Phase phase = Phase::starting;
    bool is_dismissed = false;
    bool has_seeds = false;
    bool owes_footprints = false;
    std::vector<input::Input> suspects;  // until they have run
    std::uint64_t cases_granted = 0;
    protocol::Statistics statistics;
    double rate = 0;
    double clock_at_start = 0;
    double clock_at_go = 0;
    double seconds_to_go = 0;
    double end_of_turn = 0;  // by its age
    Stopwatch age;
    Stopwatch since_report;
  };

  // What is opened only for a target's first worker, since a program may have thousands of targets.
  struct Desk {
    Desk(const Context& context, TargetResult& result);

    fs::path log;
    protocol::BroadcastLog bulletin;
    SharedCorpus corpus;
    FindingKeeper findings;
  };

  void find_seeds();
  bool is_over() const;
  bool is_time_spent() const;
  std::uint64_t cases_ungranted() const;
  std::uint64_t room_for_workers() const;
  std::size_t count_members(Member::Phase least, Member::Phase most) const;
  double clock_now() const;
  protocol::Statistics statistics() const;

  void set_going(WorkerPool::Number number, Member& member);
  void receive(WorkerPool::Number number, const Event& event);
  void receive_progress(Member& member, const Event& event);
  void receive_end(WorkerPool::Number number, const std::optional<Event>& last);
  void account_for(const Member& member, const std::optional<Event>& last);
  void receive_last(const Event& last);
  void note_progress();
  void add_work(double seconds);
  void limit_log();

  Context context_;
  TargetResult& result_;  // its statistics are those of the workers that have ended
  Random random_;
  std::optional<Desk> desk_;
  std::map<WorkerPool::Number, Member> members_;

  std::deque<protocol::Task> seeds_;
  std::optional<protocol::Task> seed_in_hand_;
  std::vector<input::Input> suspects_;
  std::set<std::string> skipped_;
  bool suspects_killed_batch_ = false;
  bool has_lost_batch_ = false;
  bool is_unbatched_ = false;
  bool may_survive_crashes_ = true;
  bool has_given_up_ = false;  // a worker could not judge the target
  bool has_lost_footprints_ = false;
  bool is_halted_ = false;
  unsigned kills_ = 0;  // in a row

  double clock_ = 0;  // for how long at least one worker has searched
  double clock_at_progress_ = 0;
  double work_ = 0;
  double work_at_progress_ = 0;
  Stopwatch since_log_check_;
};

}  // namespace warpdiff::tool
