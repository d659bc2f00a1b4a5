#include "devices/sim/execute/wait_probe.hpp"

namespace warpdiff::sim {

WaitProbe::WaitProbe(LaunchState& state, bool are_all_running) : state_(state), are_all_running_(are_all_running) {
  state_.data_observers.push_back(this);
}

WaitProbe::~WaitProbe() { state_.data_observers.pop_back(); }

void WaitProbe::on_access(const Accesses& accesses) {
  has_used_global_memory_ |= accesses.object.space == ptx::Space::global;
}

bool WaitProbe::has_new_state(std::span<Cluster* const> running) {
  const std::size_t known = states_.size();
  std::uint64_t position = 0;  // it keeps the states of different warps apart
  for (const Cluster* cluster : running) {
    for (const Block* block : cluster->blocks()) {
      for (Warp* warp : block->warps()) states_.insert(warp->hash_without_clock() + position++);
    }
  }
  return states_.size() != known;
}

WaitProbe::Verdict WaitProbe::judge_round(std::span<Cluster* const> running) {
  constexpr unsigned kMostNewStates = 128;
  constexpr std::uint64_t kShortestSkip = 1000;
  constexpr std::uint64_t kHour = 3'600'000'000'000;  // in nanoseconds
  if (has_new_state(running)) {
    skipped_ = rounds_after_an_hour_ = 0;
    has_used_global_memory_ = false;
    return ++rounds_with_new_states_ < kMostNewStates ? Verdict::open : Verdict::may_end;
  }
  // Only through global memory can a block outside the cluster end the wait.
  if (has_used_global_memory_ && !are_all_running_) return Verdict::may_end;
  // A loop may take as many rounds as it has states to read the clock again, and as many again to act on the reading.
  if (skipped_ >= kHour)
    return ++rounds_after_an_hour_ > 2 * rounds_with_new_states_ ? Verdict::endless : Verdict::open;
  // The steps are small, so that the earlier of two timeouts comes first, and a clock of 32 bits does not wrap past
  // one.
  const std::uint64_t skip = std::max(skipped_ / 8, kShortestSkip);
  skipped_ += skip;
  state_.time += skip;
  has_skipped_time_ = true;
  return Verdict::open;
}

}  // namespace warpdiff::sim
