// How one warp's readings of a clock and its sleeps advance the simulated time. That time does not depend on the host's
// clock, so a case has the same result on every machine.
//
// Warps run side by side, so their times do not add up. A warp that waits for another thread spends little time, since
// it must not reach its timeout while that thread is still on its way. When all warps wait, WaitProbe skips ahead.
#pragma once

#include <algorithm>

#include "devices/sim/execute/launch_state.hpp"

namespace warpdiff::sim {

class WarpTimer {
 public:
  WarpTimer() = default;
  explicit WarpTimer(const LaunchState& state) : reading_(state.time), awake_at_(state.time) {}

  std::uint64_t latest_reading() const { return reading_; }

  // `iterations` is the warp's count so far.
  std::uint64_t read(LaunchState& state, std::uint32_t iterations) {
    ++state.waits;
    busy_until_ = std::max(busy_until_, state.round_began_at) + ticks_of_reading(state, iterations);
    state.time = std::max(state.time + 1, busy_until_);
    reading_ = awake_at_ = state.time;
    return reading_;
  }

  // A sleep may be as short as 0 (PTX ISA, "nanosleep"). One that follows a poll of memory is, unless the warp is on
  // its way to the limit on iterations.
  void sleep(LaunchState& state, std::uint64_t ticks, std::uint32_t iterations) {
    const bool waits_for_another = has_polled_memory_ && iterations <= patience(state);
    has_polled_memory_ = false;
    if (waits_for_another) return;
    awake_at_ += ticks;
    state.time = std::max(state.time, awake_at_);
  }

  void note_poll(const Op& op) {
    has_polled_memory_ |= op.role == Role::access && op.access.kind == ptx::Access::kLoad;
  }

 private:
  static std::uint32_t patience(const LaunchState& state) { return state.max_iterations / 16; }

  // WaitProbe cannot skip a wait that counts its iterations. So once nothing has changed for very many of them, time
  // runs ever faster, and the timeout comes before the limit on iterations.
  std::uint64_t ticks_of_reading(const LaunchState& state, std::uint32_t iterations) {
    constexpr std::uint32_t kFewestTicks = 50;
    constexpr std::uint32_t kUsualTicks = 1000;
    constexpr std::uint64_t kMostTicks = 1 << 30;
    if (changes_ != state.changes) {
      changes_ = state.changes;
      unchanged_since_ = iterations;
    }
    const std::uint32_t waited = iterations - unchanged_since_;
    const std::uint64_t overdue = waited - std::min(waited, patience(state));
    return std::min(std::clamp(iterations, kFewestTicks, kUsualTicks) + overdue * overdue, kMostTicks);
  }

  std::uint64_t reading_ = 0;
  std::uint64_t awake_at_ = 0;         // that reading, plus its sleeps since
  std::uint64_t busy_until_ = 0;       // with its own readings
  std::uint64_t changes_ = 0;          // LaunchState::changes at that reading
  std::uint32_t unchanged_since_ = 0;  // an iteration
  bool has_polled_memory_ = false;     // since its latest sleep
};

}  // namespace warpdiff::sim
