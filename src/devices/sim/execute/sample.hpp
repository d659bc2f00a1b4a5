// The sample of a huge case's launch: the few blocks that run first, which are the highest and the lowest. Observers
// can follow each of their ops. What they cost tells what the whole launch would, and so whether the case is cut short.
//
// A launch that is cheap as a whole is followed to its end.
#pragma once

#include <unordered_set>

#include "devices/sim/execute/launch_state.hpp"

namespace warpdiff::sim {

class Sample {
 public:
  static constexpr std::uint64_t kHighestBlocks = 8;
  static constexpr std::uint64_t kLowestBlocks = 4;
  static constexpr std::uint64_t kMostBlocks = kHighestBlocks + kLowestBlocks;

  // From now on, each op of the launch is announced.
  explicit Sample(LaunchState& state);
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;
  ~Sample();

  // The lanes have reached the op, and its guard has not been applied yet.
  void note_step(const Op& op, Warp& warp, LaneMask lanes);
  void run_prologue(std::span<const Op> ops, Warp& warp);

  // For a launch of more than kMostBlocks.
  void expect_blocks(std::uint64_t total) { expected_blocks_ = total; }
  // Whether its blocks have cost so much that one of the highest and one of the lowest must do.
  bool is_costly() const { return work_ > devices::kFreeWork / 32; }

  // These are called when `done` of the launch's `total` blocks have run. Each may end the case, as
  // devices::require_work does.
  void after_highest_blocks(std::uint64_t done, std::uint64_t total);
  void after_lowest_blocks(std::uint64_t done, std::uint64_t total);

 private:
  void touch_pages(const Op& op, Warp& warp, LaneMask lanes);
  std::uint64_t work_left(std::uint64_t done, std::uint64_t total) const;
  bool announce_if_long(std::uint64_t work_left);
  void charge();
  void stop_following();

  LaunchState& state_;
  devices::CaseState& case_;
  bool announced_all_steps_;
  std::vector<Observer*> observers_;
  std::unordered_set<const std::uint8_t*> pages_;  // that it has touched, on the host
  std::uint64_t expected_blocks_ = 0;              // of the launch, until the lowest have run
  std::uint64_t work_ = 0;                         // of this launch
  std::uint64_t uncharged_ = 0;                    // the part of that which the case's result lacks
};

}  // namespace warpdiff::sim
