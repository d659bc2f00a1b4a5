// Proves that a loop is endless long before it reaches the limit on iterations: the warp is back in an earlier state,
// and memory has not changed since. Hashing the state is slow, so the finder looks only at a few iterations each time
// their count has doubled.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

namespace warpdiff::sim {

class CycleFinder {
 public:
  static bool is_due(std::uint32_t iteration) {
    return iteration >= kFirstCheckedIteration && iteration - std::bit_floor(iteration) <= kLongestCycle;
  }

  // Returns true if the warp is in a cycle that does not poll. Another warp may still end a cycle that polls.
  bool repeats(std::uint32_t iteration, std::uint64_t state_hash, std::uint64_t changes, bool has_polled) {
    has_polled_ |= has_polled;
    if (std::has_single_bit(iteration)) {
      remembered_ = {state_hash, changes};
      has_polled_ = false;
      return false;
    }
    if (remembered_ != std::pair(state_hash, changes)) return false;
    stuck_at_ = changes;
    return !has_polled_;
  }

  bool is_stuck(std::uint64_t changes) const { return stuck_at_ == changes; }

 private:
  static constexpr std::uint32_t kFirstCheckedIteration = 1024;
  static constexpr std::uint32_t kLongestCycle = 32;

  std::optional<std::pair<std::uint64_t, std::uint64_t>> remembered_;
  std::optional<std::uint64_t> stuck_at_;
  bool has_polled_ = false;
};

}  // namespace warpdiff::sim
