#pragma once

#include "sim/warp.hpp"

namespace warpdiff::sim {

// The warps and the shared memory of one block. It serves block after block.
class Block {
 public:
  explicit Block(LaunchState& state) : state_(state) {}

  void start(std::uint64_t index);

  // Returns true once every thread has exited, false when some poll and the rest wait.
  bool run();

  // Of a block that polls.
  Site polling_site() const;

 private:
  void pass_barrier();
  void reduce_predicates();

  LaunchState& state_;
  Bytes shared_;
  std::vector<std::unique_ptr<Warp>> pool_;
  std::vector<Warp*> warps_;  // in the order that the input's schedule decides
  std::vector<Site> waiting_;
};

// What bar.red computes; a barrier's Op::mode.
enum BarrierReduction : std::uint8_t { kNoReduction, kCountTrue, kAllTrue, kAnyTrue };

}  // namespace warpdiff::sim
