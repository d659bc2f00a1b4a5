// The order among the accesses of one launch. It follows the PTX memory model, and is more lenient where GPUs are and
// correct programs rely on it:
//   - reading a flag needs no fence after it;
//   - what one thread has fenced, another may publish once a barrier or a warp collective has joined them;
//   - a shuffle or a vote orders earlier reads before later writes, though it publishes no write;
//   - a flag needs no fence to order the loads that it depends on before later writes.
//
// Kernels for Hopper rely on three more orders. Each is an Assumption, and a launch that needs one has that in its
// result:
//   - kWarpgroupOrder: a wgmma is a barrier for the four warps of its warpgroup;
//   - kClusterScope: an arrival of block scope at another block's mbarrier, and a fence.mbarrier_init, order loads and
//     accesses to shared memory for the whole cluster;
//   - kCopyOrder: a copy that completes on an mbarrier orders what such an arrival by its thread would.
#pragma once

#include <algorithm>
#include <memory>

#include "devices/sim/checks/race/gaps.hpp"
#include "devices/sim/execute/warp.hpp"
#include "support/lazy_vector.hpp"

namespace warpdiff::checks::race {

// When the lanes of a warp last synchronised with each other.
struct LaneSyncTimes {
  using Pairs = std::array<std::array<Time, kWarpSize>, kWarpSize>;
  Time whole_warp = 0;
  std::unique_ptr<Pairs> pairs;  // for later synchronisations of only some lanes
};

// When a cluster's barrier last ordered everything that its blocks had done.
struct ClusterSync {
  Time synced_at = 0;
  std::vector<std::uint32_t> blocks;  // empty until then

  bool orders(const PastAccesses& access) const {
    return access.until <= synced_at && std::find(blocks.begin(), blocks.end(), access.block) != blocks.end();
  }
};

// Which accesses are ordered before a warp's next access by barriers and warp collectives alone, without flags.
struct BarrierOrder {
  std::uint32_t block;
  unsigned warp;
  Time block_synced_at;
  const LaneSyncTimes* lane_syncs;  // two: [0] orders all accesses, and [1] only reads
  const ClusterSync* cluster_sync;

  [[gnu::always_inline]] bool orders(const PastAccesses& access, unsigned lane) const {
    if (access.block != block) return cluster_sync->orders(access);
    if (access.until <= block_synced_at) return true;
    if (access.warp != warp) return false;
    const LaneSyncTimes& times = lane_syncs[access.only_reads ? 1 : 0];
    return access.lane == lane || access.until <= times.whole_warp ||
           (times.pairs && access.until <= (*times.pairs)[lane][access.lane]);
  }

  bool orders_for_all_lanes(const PastAccesses& access) const {
    const Time warp_synced_at = access.warp == warp ? lane_syncs[access.only_reads ? 1 : 0].whole_warp : 0;
    if (access.block != block) return cluster_sync->orders(access);
    return access.until <= std::max(block_synced_at, warp_synced_at);
  }
};

// A wait or a proxy fence, which some lanes of a warp ran together. It writes nothing, so it is ordered as a read is.
struct SyncEvent {
  std::uint32_t block;
  std::uint8_t warp;
  sim::LaneMask lanes;
  Time until;  // just after it

  PastAccesses of_lane(unsigned lane) const {
    return {.block = block, .warp = warp, .lane = static_cast<std::uint8_t>(lane), .only_reads = true, .until = until};
  }
};

class HappensBefore {
 public:
  // `now` is the time of the next access.
  HappensBefore(const Time& now, Gaps& gaps) : now_(now), gaps_(gaps) {}

  void begin_launch(const sim::LaunchState& launch);
  void begin_block(unsigned slot, std::uint64_t index);

  void pass_barrier(const sim::BarrierPass& pass);
  void arrive(const sim::Warp& warp, unsigned barrier);
  void sync_lanes(const sim::Warp& warp, sim::LaneMask lanes, bool only_reads);
  void fence(const sim::Warp& warp, unsigned lane, sim::MemoryScope scope);

  // A fence of cluster scope that covers only loads, and accesses to shared memory. Within the block it covers all.
  // `is_promised` is false if that rests on kClusterScope.
  void fence_shared(const sim::Warp& warp, unsigned lane, bool is_promised);
  // The lane's copy completes on the mbarrier at `location`.
  void complete_copy(const sim::Warp& warp, unsigned lane, std::uint64_t location);

  void arrive_in_cluster(const sim::Warp& warp, bool releases);
  void complete_cluster_phase(const sim::ClusterPhase& phase);
  void pass_cluster_barrier(const sim::Warp& warp);

  // These three order accesses through the flag at `location`. `forward` copies what has been released at one location
  // to another. Its `slot` is that of the block in whose shared memory they are, or else of the block that forwards.
  void release(const sim::Warp& warp, unsigned lane, std::uint64_t location, sim::MemoryScope scope);
  void acquire(const sim::Warp& warp, unsigned lane, std::uint64_t location);
  void forward(unsigned slot, std::uint64_t from, std::uint64_t to);

  // These two order loads through a flag that depends on them. With `adds_own`, the lane releases the loads of its
  // block that are ordered before it. Otherwise it only passes on those that it has acquired.
  void release_loads(const sim::Accesses& flag, unsigned lane, bool adds_own);
  void acquire_loads(const sim::Accesses& flag, unsigned lane);

  // For a flag that was set by a plain store, which releases nothing. Acquires everything that the storing block had
  // done or fenced before `until`.
  void acquire_block(const sim::Warp& warp, unsigned lane, std::uint32_t block, Time until);

  // Whether an acquire could get anything from a flag, and whether a release by the warp could give anything to one.
  bool may_acquire() const {
    return !device_flags_.empty() || !block_flags_.empty() || !cluster_flags_.empty() || !shared_flags_.empty() ||
           !load_flags_.empty();
  }
  bool may_release(const sim::Warp& warp) const {
    return blocks_[warp.block_slot()]->warps[warp.index()].has_predecessors;
  }

  bool has_fenced(std::uint32_t block) const { return block < latest_fences_.size() && latest_fences_[block] != 0; }

  Time latest_barrier(const sim::Warp& warp) const { return blocks_[warp.block_slot()]->synced_at; }
  Time latest_cluster_barrier(const sim::Warp& warp) const {
    return blocks_[warp.block_slot()]->cluster_sync.synced_at;
  }

  // The time of the warp's last synchronisation. All its accesses since then are ordered alike.
  Time epoch(const sim::Warp& warp) const {
    const BlockOrder& block = *blocks_[warp.block_slot()];
    return std::max(block.begun, block.warps[warp.index()].epoch);
  }

  BarrierOrder barrier_order(const sim::Warp& warp) const {
    const BlockOrder& block = *blocks_[warp.block_slot()];
    return {.block = block.index,
            .warp = warp.index(),
            .block_synced_at = block.synced_at,
            .lane_syncs = block.warps[warp.index()].lane_syncs.data(),
            .cluster_sync = &block.cluster_sync};
  }

  // Returns `test()`, which asks the functions below that give an Answer. If it is true only under assumptions, this
  // notes them as gaps, except for those that are `given`.
  template <class Test>
  bool holds(Test test, Assumptions given = 0);

  // Whether a flag orders the access before the lane's next access.
  // `is_shared` says that it is to shared memory, and `feeds_flag` that it is a load on which a flag depends.
  Answer is_ordered_by_flag(const PastAccesses& access, bool is_shared, bool feeds_flag, const sim::Warp& warp,
                            unsigned lane);

  // Whether the event, in any of its lanes, is ordered before the lane's next access.
  bool follows_by_barrier(const SyncEvent& event, const sim::Warp& warp, unsigned lane) const;
  Answer follows_by_flag(const SyncEvent& event, bool feeds_flag, const sim::Warp& warp, unsigned lane);
  // The same for an event of another block, and any thread of the block in this slot.
  Answer precedes_end_of_block(const SyncEvent& event, unsigned slot);

  // All that is now ordered before any of the lanes, for `contains`. It may leave out the lanes' own accesses.
  NodeId all_before(const sim::Warp& warp, sim::LaneMask lanes);
  Answer contains(NodeId node, const PastAccesses& access) { return graph_.contains({node}, access, assumed_); }

  // The warp's next accesses get new records.
  void begin_epoch(const sim::Warp& warp) { state_of(warp).epoch = now_; }

 private:
  // The accesses that are ordered before a thread. They are split by who acquires them if the thread releases a flag:
  // only its block, its cluster, or the whole device.
  struct Predecessors {
    NodeId in_block = 0;
    NodeId in_cluster = 0;
    NodeId on_device = 0;
    NodeId shared = 0;  // as `in_cluster`, but it does not hold for writes to global memory
    NodeId loads = 0;   // in `load_graph_`

    bool operator==(const Predecessors&) const = default;
    bool is_empty() const { return (in_block | in_cluster | on_device | shared | loads) == 0; }
  };

  struct WarpOrder {
    Time epoch = 0;
    std::array<LaneSyncTimes, 2> lane_syncs;  // [0] orders all accesses, and [1] only reads
    bool has_predecessors = false;
    std::array<Predecessors, kWarpSize> predecessors{};
  };

  static constexpr unsigned kNamedBarriers = 16;

  struct BlockOrder {
    std::uint32_t index = 0;
    Time begun = 0;
    Time synced_at = 0;
    ClusterSync cluster_sync;
    bool is_used = true;  // false while nothing has touched it since it was reset
    std::vector<WarpOrder> warps;
    std::array<Predecessors, kNamedBarriers + 8> at_barrier{};  // the named barriers, then one for each warpgroup
  };

  BlockOrder& block_of(const sim::Warp& warp) {
    BlockOrder& block = *blocks_[warp.block_slot()];
    block.is_used = true;
    return block;
  }
  WarpOrder& state_of(const sim::Warp& warp) { return block_of(warp).warps[warp.index()]; }
  static Gap gap_of(Assumption assumption);
  Assumptions noted_assumptions() const;
  NodeId assume(NodeId node, Assumption assumption);
  void assume(Predecessors& predecessors, Assumption assumption);
  void meet_at_product(const sim::BarrierPass& pass, Predecessors all);
  std::uint64_t key_in_cluster(std::uint64_t location, unsigned slot) const;
  NodeId add_own_past(SyncGraph& graph, NodeId node, const sim::Warp& warp, unsigned lane);
  NodeId union_of(const Predecessors& predecessors);
  void add_to(Predecessors& all, const Predecessors& more);
  void gather(Predecessors& all, const WarpOrder& warp, sim::LaneMask lanes);
  static void share(const Predecessors& predecessors, WarpOrder& warp, sim::LaneMask lanes);
  void note_lane_sync(LaneSyncTimes& lane_syncs, sim::LaneMask lanes, bool is_whole_warp) const;

  static constexpr std::array kAssumptions{kWarpgroupOrder, kClusterScope, kCopyOrder};

  const Time& now_;
  Gaps& gaps_;
  Assumptions in_graph_ = 0;  // those that some node needs
  Assumptions assumed_ = 0;   // by the test that `holds` is running
  SyncGraph graph_;
  SyncGraph load_graph_;  // holds for loads that feed a flag, and for no other access
  unsigned warps_in_block_ = 0;
  unsigned cluster_size_ = 1;
  std::vector<std::unique_ptr<BlockOrder>> blocks_;  // by slot
  LazyVector<NodeId> latest_fences_;                 // by block

  // What has been released at each location, to the device, to each cluster and to each block.
  std::unordered_map<std::uint64_t, NodeId> device_flags_;
  std::unordered_map<std::uint64_t, NodeId> cluster_flags_;
  std::unordered_map<std::uint64_t, NodeId> shared_flags_;  // to each cluster, as Predecessors::shared
  std::unordered_map<std::uint64_t, NodeId> block_flags_;
  std::unordered_map<std::uint64_t, NodeId> load_flags_;
};

template <class Test>
bool HappensBefore::holds(Test test, Assumptions given) {
  const auto holds_under = [&](Assumptions assumptions) {
    assumed_ = assumptions;
    return test();
  };
  if (in_graph_ == 0) return holds_under(0);
  const Assumptions free = (given | noted_assumptions()) & in_graph_;
  if (holds_under(free)) return true;
  if (free == in_graph_ || !holds_under(in_graph_)) return false;
  Assumptions needed = in_graph_;
  for (const Assumption one : kAssumptions) {
    if ((in_graph_ & ~free & one) == 0) continue;
    if (holds_under(needed & ~one)) {
      needed &= ~one;
    } else {
      gaps_.note(gap_of(one));
    }
  }
  return true;
}

}  // namespace warpdiff::checks::race
