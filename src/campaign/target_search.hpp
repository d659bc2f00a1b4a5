#pragma once

#include <list>

#include "campaign/coverage.hpp"
#include "campaign/fuzz.hpp"
#include "support/random.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::campaign {

// Supervises the workers of one target, and replaces those that a finding kills.
class TargetSearch {
 public:
  TargetSearch(Command& command, Footprints& footprints, const FuzzOptions& options, const std::string& target,
               std::uint64_t seed, bool (*is_interrupted)());

  TargetResult& result() const { return result_; }
  bool is_over() const { return !result_.errors.empty() || (!result_.findings.empty() && !options_.keep_going); }

  void run(const protocol::Budget& budget);

 private:
  // A worker, and those that replace it.
  struct Slot {
    protocol::Budget budget;
    protocol::Statistics earlier;  // of the workers that it has lost
    protocol::Statistics current;
    std::optional<Worker> worker;
    Stopwatch age;
    bool has_seeds = false;
    bool owes_footprints = false;
    std::string suspects_folder;
  };

  void find_seeds();
  void start(Slot& slot);
  bool wait_for_events();
  void receive(Slot& slot);
  void replace(Slot& slot, const Event& last);
  void try_in_new_process(Reproducer& reproducer);
  void shrink_the_unshrunk();
  protocol::Statistics statistics() const;

  Command& command_;
  Footprints& footprints_;
  const FuzzOptions& options_;
  TargetResult& result_;
  Random random_;
  bool (*is_interrupted_)();
  std::deque<protocol::Task> seeds_;
  std::list<Slot> slots_;
  bool is_stopping_ = false;
};

}  // namespace warpdiff::campaign
