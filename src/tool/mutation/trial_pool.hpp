#pragma once

#include <deque>

#include "tool/mutation/mutant_trials.hpp"
#include "tool/workspace/program.hpp"

namespace warpdiff::mutation {

// Runs the trials of as many kernel mutants at a time as it has slots. All must be of one target.
class TrialPool {
 public:
  using OnDecided = std::function<void(const MutantTrials&)>;

  TrialPool(const tool::Program& program, unsigned slots) : program_(program), slots_(slots) {}

  bool has_free_slot() const;
  bool is_idle() const;

  // Takes a free slot.
  void start(MutantTrials trials, OnDecided on_decided);

  // Waits for events, and goes on with the trials that they end. A signal ends the wait early.
  void handle_events(int most_milliseconds);

 private:
  // Its workers are started when they are first needed, and stay for later trials.
  struct Slot {
    std::optional<tool::Worker> warm;
    std::optional<tool::Worker> cold;
    std::optional<tool::Worker>* busy = nullptr;  // one of those two
    std::optional<MutantTrials> trials;
    OnDecided on_decided;
    std::optional<protocol::TrialFinished> finished;
    std::string how_trial_ended;  // if that was without a result
  };

  void send_next_job(Slot& slot);
  void receive(Slot& slot);
  void end_trial(Slot& slot);

  const tool::Program& program_;
  std::deque<Slot> slots_;
  bool may_warm_up_ = true;  // false once that has given a worker threads, with which it cannot fork
};

}  // namespace warpdiff::mutation
