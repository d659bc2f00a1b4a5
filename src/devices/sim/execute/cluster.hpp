#pragma once

#include "devices/sim/execute/block.hpp"

namespace warpdiff::sim {

// The blocks of one thread block cluster, which are resident together. Without a cluster launch, each block is a
// cluster. The object is reused for one cluster after another.
//
// Each block runs until it has to wait, and then the next one does. They take these turns in the order that the input's
// schedule decides.
class Cluster {
 public:
  using Status = Block::Status;  // never `waiting`

  explicit Cluster(LaunchState& state) : state_(state) {}

  // Gives it the blocks that it runs on in this launch, in the order of their ranks.
  void use_blocks(std::span<const std::unique_ptr<Block>> blocks);
  std::span<Block* const> blocks() const { return blocks_; }
  Block& first_block() const { return *blocks_.front(); }

  void start(std::uint64_t index);
  Status run();

  std::uint64_t index() const { return index_; }

  // The next three are for a cluster that is polling. They do what Block's do.
  ThreadSite polling_site() const;
  bool is_stuck() const;
  void run_ahead();

 private:
  Status run_round();

  LaunchState& state_;
  std::uint64_t index_ = 0;
  std::vector<Block*> blocks_;
  ClusterBarrier barrier_{state_, blocks_};
  std::vector<std::uint64_t> turns_;  // the ranks of the blocks that have not exited
  std::size_t next_turn_ = 0;         // where in `turns_` a paused cluster goes on
  Block* polling_ = nullptr;          // the first that polled in the current or the last round
};

}  // namespace warpdiff::sim
