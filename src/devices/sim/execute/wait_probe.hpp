// Examines running blocks that have changed nothing for a while. Such blocks may wait for a time, for a block that has
// not started, or for ever. CycleFinder cannot tell, since a loop that reads a clock never repeats a state.
//
// The probe looks at the warps after each round. If all are in a state that it has seen, apart from what they have
// computed from a clock, then only time can move them on. So it skips ahead, each time by a share of what it has
// skipped so far. If an hour passes like that, the wait has no timeout.
#pragma once

#include <unordered_set>

#include "devices/sim/execute/cluster.hpp"

namespace warpdiff::sim {

// While it exists, it is among the observers of the launch's accesses.
class WaitProbe : public Observer {
 public:
  enum class Verdict : std::uint8_t {
    open,     // it needs another round
    may_end,  // the warps still compute, or may wait for another block
    endless,
  };

  // `are_all_running` says that no other block can start or go on before one of the running blocks ends.
  WaitProbe(LaunchState& state, bool are_all_running);
  WaitProbe(const WaitProbe&) = delete;
  WaitProbe& operator=(const WaitProbe&) = delete;
  ~WaitProbe() override;

  // Call it after each round, as long as LaunchState::changes stays the same.
  Verdict judge_round(std::span<Cluster* const> running);

  bool has_skipped_time() const { return has_skipped_time_; }

  void on_access(const Accesses& accesses) override;

 private:
  bool has_new_state(std::span<Cluster* const> running);

  LaunchState& state_;
  bool are_all_running_;
  std::unordered_set<std::uint64_t> states_;
  unsigned rounds_with_new_states_ = 0;
  bool has_skipped_time_ = false;

  // Since the latest new state.
  std::uint64_t skipped_ = 0;
  unsigned rounds_after_an_hour_ = 0;
  bool has_used_global_memory_ = false;
};

}  // namespace warpdiff::sim
