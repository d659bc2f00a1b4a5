#pragma once

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

// The warps, the barriers and the shared memory of one block. It serves block after block.
class Block {
 public:
  Block(LaunchState& state, unsigned slot) : state_(state), slot_(slot) {}

  void start(std::uint64_t index);

  // Returns true once every thread has exited, false when some poll and the rest wait.
  bool run();

  std::span<Warp* const> warps() const { return warps_; }

  // Of a block that polls.
  Site polling_site() const;
  bool is_stuck() const { return first_unstuck_warp() == nullptr; }

  // Runs one polling warp at a time, until something changes, the launch stops or the block is stuck.
  void run_ahead();

 private:
  static constexpr unsigned kBarriers = 16;

  // A warp arrives as a whole, and counts as 32 threads (PTX ISA, "bar, barrier").
  struct Barrier {
    unsigned expected = 0;  // 0 for every thread that has not exited
    unsigned arrived = 0;
    std::vector<Warp*> waiting;
  };

  bool is_waiting(const Warp& warp) const { return (waiting_warps_ >> warp.index() & 1) != 0; }
  bool can_run(const Warp& warp) const { return !is_waiting(warp) && !warp.strands().empty(); }
  Warp* first_unstuck_warp() const;  // or null
  void arrive(Warp& warp);
  void resolve_standstill();
  void pass(unsigned number, bool despite_exits);
  void reduce_predicates(const Barrier& barrier);
  std::optional<ThreadIndex> first_exited() const;

  LaunchState& state_;
  unsigned slot_;
  Bytes shared_;
  std::vector<std::uint32_t> special_values_;
  std::vector<std::unique_ptr<Warp>> pool_;
  std::vector<Warp*> warps_;  // in the order that the input's schedule decides
  std::array<Barrier, kBarriers> barriers_;
  bool has_used_barriers_ = false;
  std::uint32_t waiting_warps_ = 0;
  std::vector<Site> sites_;
};

// A barrier's Op::mode. The last three are bar.red: its result is rows[2], and its predicate rows[3].
enum BarrierAction : std::uint8_t { kWait, kOnlyArrive, kCountTrue, kAllTrue, kAnyTrue };

}  // namespace warpdiff::sim
