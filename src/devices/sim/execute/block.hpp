#pragma once

#include "devices/sim/execute/cluster_barrier.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

// The warps, the barriers and the shared memory of one block. The object is reused for one block after another.
class Block {
 public:
  enum class Status : std::uint8_t {
    done,     // every thread has exited, or the launch has stopped
    polling,  // some threads are polling, and the rest wait for them
    paused,   // its turn is over; it goes on later with the same warp
    waiting,  // no warp can go on until the cluster's barrier completes
  };

  Block(LaunchState& state, unsigned slot) : state_(state), slot_(slot) { state.blocks.resize(slot + 1); }

  // Gives the warps those registers that are the same in all blocks of the launch. `start` does that too.
  void prepare_for_launch();

  void start(std::uint64_t index, ClusterBarrier& cluster_barrier);
  Status run();

  unsigned slot() const { return slot_; }
  std::span<Warp* const> warps() const { return warps_; }

  // Whether every warp has exited or waits at a barrier.
  bool is_blocked() const;

  // The next three are for a block that is polling.
  ThreadSite polling_site() const;
  bool is_stuck() const { return first_unstuck_warp() == nullptr; }

  // Runs one polling warp at a time without switching, until memory changes, the launch stops or the block is stuck.
  void run_ahead();

  // For the cluster's barrier, which keeps a warp waiting until it lets it go.
  void stop_waiting(const Warp& warp) { waiting_warps_ &= ~(1U << warp.index()); }

 private:
  static constexpr unsigned kBarriers = 16;
  static constexpr unsigned kWarpgroups = 8;

  // What a thread asks of a barrier.
  struct Arrival {
    const Op* op = nullptr;
    unsigned lane = 0;
    unsigned number = 0;
    unsigned count = 0;  // 0 for every thread that has not exited
  };

  // A warp arrives as a whole, and counts as 32 threads (PTX ISA, "bar, barrier").
  struct Barrier {
    unsigned arrived = 0;
    Arrival first;  // valid while `arrived` is not 0, as is `first_warp`
    const Warp* first_warp = nullptr;
    std::vector<Warp*> waiting;
  };

  static Arrival arrival_of(Warp& warp, const Op& op, unsigned lane);

  bool is_waiting(const Warp& warp) const { return (waiting_warps_ >> warp.index() & 1) != 0; }
  bool can_run(const Warp& warp) const { return !is_waiting(warp) && !warp.lane_groups().empty(); }
  Warp* first_unstuck_warp() const;  // or null
  unsigned make_warps();
  bool joins_waiting_warps(Warp& warp);

  // These are in block_barriers.cpp.
  void arrive(Warp& warp);
  void use_cluster_barrier(Warp& warp, const Op& op);
  bool lanes_agree(Warp& warp, const Arrival& first);
  void stop_at_conflict(const Warp& warp, const Arrival& arrival, const Warp& other_warp, const Arrival& other);
  void pass_barrier_or_deadlock();
  void pass(unsigned number);
  void reduce_predicates(const Barrier& barrier);
  std::optional<ThreadIndex> first_exited() const;

  // These are in block_warpgroups.cpp.
  void arrive_at_product(Warp& warp, const Op& op);
  bool arrives_whole(Warp& warp, const Op& op);
  void stop_at_split_warpgroup(const ThreadSite& one, const ThreadSite& other);

  LaunchState& state_;
  unsigned slot_;
  ClusterBarrier* cluster_barrier_ = nullptr;
  Bytes shared_;
  std::vector<std::uint32_t> special_values_;
  std::vector<std::unique_ptr<Warp>> pool_;
  std::vector<Warp*> warps_;   // in the order that the input's schedule decides
  std::size_t next_warp_ = 0;  // where in `warps_` a paused block goes on
  bool any_polls_ = false;     // among the warps before that
  std::array<Barrier, kBarriers + kWarpgroups> barriers_;
  bool has_used_barriers_ = false;
  std::uint32_t waiting_warps_ = 0;
  std::vector<ThreadSite> sites_;
};

// A barrier's Op::mode. The last three are forms of bar.red, whose result is registers[2] and whose predicate is
// registers[3]. Op::target is nonzero if the number or the count is in a register, and so may differ between lanes.
enum BarrierAction : std::uint8_t { kWait, kOnlyArrive, kClusterArrive, kClusterWait, kCountTrue, kAllTrue, kAnyTrue };

}  // namespace warpdiff::sim
