#include "devices/sim/checks/race/happens_before.hpp"

#include <utility>

namespace warpdiff::checks::race {
namespace {

using sim::LaneMask;
using sim::MemoryScope;

// A collision of two keys can only hide a race, and never causes a false alarm.
std::uint64_t key_in_block(std::uint64_t location, std::uint64_t block) {
  return location + (block + 1) * 0x9e37'79b9'7f4a'7c15;
}

std::uint64_t key_of_flag(const sim::Accesses& flag, unsigned lane) {
  const std::uint64_t location = flag.object.begin + flag.offsets[lane];
  if (flag.object.space != ptx::Space::shared) return location;
  return key_in_block(location, flag.warp.state().blocks[flag.object.block_slot].index);
}

// The cluster's barrier is a flag at the first of these, whose completed phases are forwarded to the second. Each
// cluster makes locations of its own from them.
constexpr std::uint64_t kClusterArrivals = 1;
constexpr std::uint64_t kClusterPhases = 2;

}  // namespace

void HappensBefore::begin_launch(const sim::LaunchState& launch) {
  warps_in_block_ = warps_in_block(launch.launch);
  cluster_size_ = launch.cluster_size;
  in_graph_ = 0;
  graph_.clear();
  load_graph_.clear();
  latest_fences_.clear();
  for (auto* flags : {&device_flags_, &cluster_flags_, &shared_flags_, &block_flags_, &load_flags_}) {
    if (!flags->empty()) *flags = {};
  }
}

void HappensBefore::begin_block(unsigned slot, std::uint64_t index) {
  while (blocks_.size() <= slot) blocks_.push_back(std::make_unique<BlockOrder>());
  BlockOrder& block = *blocks_[slot];
  block.index = static_cast<std::uint32_t>(index);
  block.begun = now_;
  if (!block.is_used && block.warps.size() == warps_in_block_) return;
  block.is_used = false;
  block.synced_at = block.cluster_sync.synced_at = 0;
  block.at_barrier = {};
  block.warps.resize(warps_in_block_);
  for (WarpOrder& warp : block.warps) {
    warp.epoch = 0;
    for (LaneSyncTimes& times : warp.lane_syncs) times = {};
    if (std::exchange(warp.has_predecessors, false)) warp.predecessors = {};
  }
}

Gap HappensBefore::gap_of(Assumption assumption) {
  if (assumption == kWarpgroupOrder) return Gap::warpgroup_order;
  return assumption == kClusterScope ? Gap::cluster_scope : Gap::copy_order;
}

Assumptions HappensBefore::noted_assumptions() const {
  Assumptions noted = 0;
  for (const Assumption one : kAssumptions) noted |= gaps_.is_noted(gap_of(one)) ? one : 0;
  return noted;
}

NodeId HappensBefore::assume(NodeId node, Assumption assumption) {
  if (gaps_.is_noted(gap_of(assumption))) return node;
  in_graph_ |= assumption;
  return graph_.assume(node, assumption, now_);
}

void HappensBefore::assume(Predecessors& predecessors, Assumption assumption) {
  for (NodeId* node : {&predecessors.in_block, &predecessors.in_cluster, &predecessors.on_device, &predecessors.shared})
    *node = assume(*node, assumption);
}

// The lanes of each warp have just synchronised, so the first stands for them all.
void HappensBefore::meet_at_product(const sim::BarrierPass& pass, Predecessors all) {
  assume(all, kWarpgroupOrder);
  for (const sim::Warp* warp : pass.warps) {
    WarpOrder& state = state_of(*warp);
    Predecessors own = state.predecessors.front();
    add_to(own, all);
    share(own, state, sim::kAllLanes);
  }
}

void HappensBefore::pass_barrier(const sim::BarrierPass& pass) {
  BlockOrder& block = block_of(*pass.warps.front());
  Predecessors all = std::exchange(block.at_barrier[pass.barrier], {});
  // Once the launch is known to rely on it, a wgmma is a barrier like any other.
  if (pass.barrier >= kNamedBarriers && !gaps_.is_noted(Gap::warpgroup_order)) return meet_at_product(pass, all);
  if (pass.is_for_whole_block || pass.warps.size() == block.warps.size()) {
    block.synced_at = now_;
    for (WarpOrder& warp : block.warps) {
      gather(all, warp, sim::kAllLanes);
      warp.epoch = now_;
    }
  }
  for (const sim::Warp* warp : pass.warps) share(all, state_of(*warp), sim::kAllLanes);
}

void HappensBefore::arrive(const sim::Warp& warp, unsigned barrier) {
  sync_lanes(warp, sim::kAllLanes, /*only_reads=*/false);
  BlockOrder& block = *blocks_[warp.block_slot()];
  Predecessors& all = block.at_barrier[barrier];
  gather(all, state_of(warp), 1);
  all.in_block = graph_.add(
      all.in_block, {.block = block.index, .warp = static_cast<std::uint8_t>(warp.index()), .until = now_}, now_);
}

std::uint64_t HappensBefore::key_in_cluster(std::uint64_t location, unsigned slot) const {
  return key_in_block(location, blocks_[slot - slot % cluster_size_]->index);
}

// The lanes of a warp wait for each other at barrier.cluster, so the first stands for them all.
void HappensBefore::arrive_in_cluster(const sim::Warp& warp, bool releases) {
  sync_lanes(warp, sim::kAllLanes, /*only_reads=*/false);
  if (releases) fence(warp, 0, MemoryScope::cluster);
  release(warp, 0, key_in_cluster(kClusterArrivals, warp.block_slot()), MemoryScope::device);
}

void HappensBefore::complete_cluster_phase(const sim::ClusterPhase& phase) {
  const auto blocks = std::span(blocks_).subspan(phase.first_slot, cluster_size_);
  for (unsigned rank = 0; rank < cluster_size_; ++rank) {
    forward(phase.first_slot + rank, key_in_cluster(kClusterArrivals, phase.first_slot),
            key_in_cluster(kClusterPhases, phase.first_slot));
    if (!phase.orders_everything) continue;
    BlockOrder& block = *blocks[rank];
    block.synced_at = block.cluster_sync.synced_at = now_;
    block.cluster_sync.blocks.clear();
    for (const auto& member : blocks) block.cluster_sync.blocks.push_back(member->index);
    for (WarpOrder& warp : block.warps) warp.epoch = now_;
  }
}

void HappensBefore::pass_cluster_barrier(const sim::Warp& warp) {
  acquire(warp, 0, key_in_cluster(kClusterPhases, warp.block_slot()));
  sync_lanes(warp, sim::kAllLanes, /*only_reads=*/false);
}

void HappensBefore::sync_lanes(const sim::Warp& warp, LaneMask lanes, bool only_reads) {
  WarpOrder& state = state_of(warp);
  const bool is_whole_warp = (warp.launched() & ~warp.exited() & ~lanes) == 0;
  state.epoch = now_;
  note_lane_sync(state.lane_syncs[1], lanes, is_whole_warp);
  if (!only_reads) note_lane_sync(state.lane_syncs[0], lanes, is_whole_warp);
  Predecessors all;
  gather(all, state, lanes);
  share(all, state, lanes);
}

// Adds the accesses that barriers and warp collectives order before the lane, and its own.
NodeId HappensBefore::add_own_past(SyncGraph& graph, NodeId node, const sim::Warp& warp, unsigned lane) {
  const BlockOrder& block = *blocks_[warp.block_slot()];
  WarpOrder& state = state_of(warp);
  const auto add = [&](unsigned warp_index, unsigned lane_index, bool only_reads, Time until) {
    const PastAccesses past{.block = block.index,
                            .warp = static_cast<std::uint8_t>(warp_index),
                            .lane = static_cast<std::uint8_t>(lane_index),
                            .only_reads = only_reads,
                            .until = until};
    node = graph.add(node, past, now_);
  };
  if (block.cluster_sync.synced_at != 0) {
    for (const std::uint32_t member : block.cluster_sync.blocks)
      node = graph.add(node, {.block = member, .until = block.cluster_sync.synced_at}, now_);
  }
  if (block.synced_at != 0) add(PastAccesses::kEvery, PastAccesses::kEvery, false, block.synced_at);
  for (const bool only_reads : {false, true}) {
    const LaneSyncTimes& lane_syncs = state.lane_syncs[only_reads ? 1 : 0];
    if (lane_syncs.whole_warp > block.synced_at)
      add(warp.index(), PastAccesses::kEvery, only_reads, lane_syncs.whole_warp);
    for (unsigned other = 0; lane_syncs.pairs && other < kWarpSize; ++other) {
      const Time synced_at = (*lane_syncs.pairs)[lane][other];
      if (synced_at > std::max(block.synced_at, lane_syncs.whole_warp)) add(warp.index(), other, only_reads, synced_at);
    }
  }
  add(warp.index(), lane, false, now_);
  state.epoch = now_;
  return node;
}

void HappensBefore::fence(const sim::Warp& warp, unsigned lane, MemoryScope scope) {
  const BlockOrder& block = *blocks_[warp.block_slot()];
  WarpOrder& state = state_of(warp);
  Predecessors& predecessors = state.predecessors[lane];
  NodeId all = add_own_past(graph_, std::exchange(predecessors.in_block, 0), warp, lane);
  if (scope >= MemoryScope::cluster) all = graph_.join(std::exchange(predecessors.in_cluster, 0), all, now_);
  if (scope == MemoryScope::device) {
    all = graph_.join(std::exchange(predecessors.shared, 0), all, now_);
    all = predecessors.on_device = graph_.join(predecessors.on_device, all, now_);
  } else {
    (scope == MemoryScope::cluster ? predecessors.in_cluster : predecessors.in_block) = all;
  }
  state.has_predecessors = true;
  latest_fences_.grow_to(std::size_t{block.index} + 1);
  latest_fences_[block.index] = all;
}

void HappensBefore::fence_shared(const sim::Warp& warp, unsigned lane, bool is_promised) {
  fence(warp, lane, MemoryScope::block);
  if (cluster_size_ == 1) return;
  Predecessors& predecessors = state_of(warp).predecessors[lane];
  NodeId fenced = 0;
  for (const NodeId node : {predecessors.in_block, predecessors.in_cluster, predecessors.on_device})
    fenced = graph_.join(fenced, node, now_);
  predecessors.shared = graph_.join(predecessors.shared, is_promised ? fenced : assume(fenced, kClusterScope), now_);
}

// The completion is no step of the lane's own, so it fences nothing for the lane's later releases.
void HappensBefore::complete_copy(const sim::Warp& warp, unsigned lane, std::uint64_t location) {
  Predecessors& predecessors = state_of(warp).predecessors[lane];
  const Predecessors own = predecessors;
  fence_shared(warp, lane, /*is_promised=*/true);
  assume(predecessors, kCopyOrder);
  release(warp, lane, location, MemoryScope::block);
  predecessors = own;
}

void HappensBefore::release(const sim::Warp& warp, unsigned lane, std::uint64_t location, MemoryScope scope) {
  const Predecessors& predecessors = state_of(warp).predecessors[lane];
  const auto publish = [&](auto& flags, std::uint64_t key, NodeId node) {
    if (node == 0) return;
    NodeId& flag = flags[key];
    flag = graph_.join(flag, node, now_);
  };
  // Each part goes as far as both its own scope and that of the flag allow.
  const auto publish_within = [&](MemoryScope widest, NodeId node) {
    if (node == 0) return;
    switch (std::min(scope, widest)) {
      case MemoryScope::device: return publish(device_flags_, location, node);
      case MemoryScope::cluster: return publish(cluster_flags_, key_in_cluster(location, warp.block_slot()), node);
      default: return publish(block_flags_, key_in_block(location, warp.block()), node);
    }
  };
  publish_within(MemoryScope::block, predecessors.in_block);
  publish_within(MemoryScope::cluster, predecessors.in_cluster);
  publish_within(MemoryScope::device, predecessors.on_device);
  if (predecessors.shared != 0)
    publish(shared_flags_, key_in_cluster(location, warp.block_slot()), predecessors.shared);
}

void HappensBefore::acquire(const sim::Warp& warp, unsigned lane, std::uint64_t location) {
  const bool has_cluster_flags = !cluster_flags_.empty() || !shared_flags_.empty();
  if (device_flags_.empty() && block_flags_.empty() && !has_cluster_flags) return;
  const auto released = [](const auto& flags, std::uint64_t key) {
    const auto found = flags.find(key);
    return found != flags.end() ? found->second : 0;
  };
  // The reader's scope is ignored. If it is too narrow, the reader races on the flag itself, which is the better
  // report.
  Predecessors acquired{.in_block = released(block_flags_, key_in_block(location, warp.block())),
                        .on_device = released(device_flags_, location)};
  if (has_cluster_flags) {
    const std::uint64_t key = key_in_cluster(location, warp.block_slot());
    acquired.in_cluster = released(cluster_flags_, key);
    acquired.shared = released(shared_flags_, key);
  }
  WarpOrder& state = state_of(warp);
  add_to(state.predecessors[lane], acquired);
  state.has_predecessors |= !acquired.is_empty();
}

void HappensBefore::forward(unsigned slot, std::uint64_t from, std::uint64_t to) {
  const auto copy = [](auto& flags, std::uint64_t from_key, std::uint64_t to_key) {
    if (const auto found = flags.find(from_key); found != flags.end()) flags[to_key] = NodeId{found->second};
  };
  copy(device_flags_, from, to);
  for (auto* flags : {&cluster_flags_, &shared_flags_})
    copy(*flags, key_in_cluster(from, slot), key_in_cluster(to, slot));
  copy(block_flags_, key_in_block(from, blocks_[slot]->index), key_in_block(to, blocks_[slot]->index));
}

void HappensBefore::release_loads(const sim::Accesses& flag, unsigned lane, bool adds_own) {
  NodeId loads = state_of(flag.warp).predecessors[lane].loads;
  if (adds_own) loads = add_own_past(load_graph_, loads, flag.warp, lane);
  if (loads == 0) return;
  NodeId& released = load_flags_[key_of_flag(flag, lane)];
  released = load_graph_.join(released, loads, now_);
}

void HappensBefore::acquire_loads(const sim::Accesses& flag, unsigned lane) {
  const auto released = load_flags_.find(key_of_flag(flag, lane));
  if (released == load_flags_.end()) return;
  WarpOrder& state = state_of(flag.warp);
  add_to(state.predecessors[lane], {.loads = released->second});
  state.has_predecessors = true;
}

Answer HappensBefore::is_ordered_by_flag(const PastAccesses& access, bool is_shared, bool feeds_flag,
                                         const sim::Warp& warp, unsigned lane) {
  const Predecessors& predecessors = state_of(warp).predecessors[lane];
  const Answer by_fence = graph_.contains({predecessors.in_block, predecessors.in_cluster, predecessors.on_device,
                                           is_shared || access.only_reads ? predecessors.shared : 0},
                                          access, assumed_);
  if (by_fence == Answer::yes || !feeds_flag) return by_fence;
  const Answer by_value = load_graph_.contains({predecessors.loads}, access, 0);
  return by_value == Answer::no ? by_fence : by_value;
}

bool HappensBefore::follows_by_barrier(const SyncEvent& event, const sim::Warp& warp, unsigned lane) const {
  const BarrierOrder order = barrier_order(warp);
  if (order.orders_for_all_lanes(event.of_lane(0))) return true;
  if (event.block != order.block || event.warp != order.warp) return false;
  bool follows = sim::has_lane(event.lanes, lane);
  sim::for_each_lane(follows ? 0 : event.lanes,
                     [&](unsigned other) { follows |= order.orders(event.of_lane(other), lane); });
  return follows;
}

Answer HappensBefore::follows_by_flag(const SyncEvent& event, bool feeds_flag, const sim::Warp& warp, unsigned lane) {
  for (LaneMask lanes = event.lanes; lanes != 0; lanes &= lanes - 1) {
    const Answer answer =
        is_ordered_by_flag(event.of_lane(std::countr_zero(lanes)), /*is_shared=*/false, feeds_flag, warp, lane);
    if (answer != Answer::no) return answer;
  }
  return Answer::no;
}

Answer HappensBefore::precedes_end_of_block(const SyncEvent& event, unsigned slot) {
  const BlockOrder& block = *blocks_[slot];
  if (block.cluster_sync.orders(event.of_lane(0))) return Answer::yes;
  Predecessors all;
  for (const WarpOrder& warp : block.warps) gather(all, warp, sim::kAllLanes);
  const NodeId node = union_of(all);
  for (LaneMask lanes = event.lanes; lanes != 0; lanes &= lanes - 1) {
    const Answer answer = contains(node, event.of_lane(std::countr_zero(lanes)));
    if (answer != Answer::no) return answer;
  }
  return Answer::no;
}

NodeId HappensBefore::all_before(const sim::Warp& warp, LaneMask lanes) {
  Predecessors all;
  gather(all, state_of(warp), lanes);
  NodeId node = union_of(all);
  sim::for_each_lane(lanes == sim::kAllLanes ? 1 : lanes,
                     [&](unsigned lane) { node = add_own_past(graph_, node, warp, lane); });
  return node;
}

NodeId HappensBefore::union_of(const Predecessors& predecessors) {
  NodeId all = 0;
  for (const NodeId node :
       {predecessors.in_block, predecessors.in_cluster, predecessors.on_device, predecessors.shared})
    all = graph_.join(all, node, now_);
  return all;
}

void HappensBefore::acquire_block(const sim::Warp& warp, unsigned lane, std::uint32_t block, Time until) {
  WarpOrder& state = state_of(warp);
  add_to(state.predecessors[lane],
         {.in_block = 0, .on_device = graph_.add(latest_fences_[block], {.block = block, .until = until}, now_)});
  state.has_predecessors = true;
}

void HappensBefore::add_to(Predecessors& all, const Predecessors& more) {
  const auto join = [this](SyncGraph& graph, NodeId& into, NodeId node) {
    if (node != 0) into = graph.join(into, node, now_);
  };
  join(graph_, all.in_block, more.in_block);
  join(graph_, all.in_cluster, more.in_cluster);
  join(graph_, all.on_device, more.on_device);
  join(graph_, all.shared, more.shared);
  join(load_graph_, all.loads, more.loads);
}

void HappensBefore::gather(Predecessors& all, const WarpOrder& warp, LaneMask lanes) {
  if (!warp.has_predecessors) return;
  const Predecessors* added = nullptr;  // most lanes have the same as the lane before
  sim::for_each_lane(lanes, [&](unsigned lane) {
    if (added != nullptr && *added == warp.predecessors[lane]) return;
    added = &warp.predecessors[lane];
    add_to(all, *added);
  });
}

// `predecessors` replaces what the lanes have, so it must include that.
void HappensBefore::share(const Predecessors& predecessors, WarpOrder& warp, LaneMask lanes) {
  if (predecessors.is_empty()) return;
  sim::for_each_lane(lanes, [&](unsigned lane) { warp.predecessors[lane] = predecessors; });
  warp.has_predecessors = true;
}

void HappensBefore::note_lane_sync(LaneSyncTimes& lane_syncs, LaneMask lanes, bool is_whole_warp) const {
  if (is_whole_warp) {
    lane_syncs.whole_warp = now_;
    return;
  }
  if (!lane_syncs.pairs) lane_syncs.pairs = std::make_unique<LaneSyncTimes::Pairs>();
  LaneSyncTimes::Pairs& pairs = *lane_syncs.pairs;
  std::array<Time, kWarpSize> latest{};
  sim::for_each_lane(lanes, [&](unsigned lane) {
    for (unsigned other = 0; other < kWarpSize; ++other) latest[other] = std::max(latest[other], pairs[lane][other]);
    latest[lane] = now_;
  });
  sim::for_each_lane(lanes, [&](unsigned lane) { pairs[lane] = latest; });
}

}  // namespace warpdiff::checks::race
