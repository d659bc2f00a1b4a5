// Finds races in shared and global memory. It follows the launch's synchronisation, and has CellCheck compare each
// access with the latest accesses to the same bytes. ConflictReporter decides what an unordered pair means.
#include <unordered_map>
#include <utility>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/race/async_records.hpp"
#include "devices/sim/checks/race/cell_check.hpp"
#include "devices/sim/checks/race/conflict_reporter.hpp"
#include "devices/sim/checks/race/deferred_atomics.hpp"
#include "devices/sim/checks/race/fast_paths.hpp"
#include "devices/sim/checks/race/happens_before.hpp"
#include "devices/sim/checks/race/hazard.hpp"
#include "devices/sim/checks/race/history.hpp"
#include "devices/sim/checks/used_parts.hpp"

namespace warpdiff::checks {
namespace {

using namespace race;
using sim::LaneMask;
using sim::MemoryScope;
using sim::Op;
using sim::Warp;

// Once the history takes this much memory, all earlier accesses are forgotten.
constexpr std::size_t kMaxHistoryBytes = 512 << 20;

struct KernelPurposes {
  std::vector<AccessPurpose> by_pc;
  bool is_unoptimised = false;
  bool has_bulk_loads = false;  // into shared memory
  bool has_proxies = false;     // some access goes through another than the generic one
};

struct LaneSyncState {
  Lock lock = Lock::none;
  std::uint64_t lock_location = 0;
};

struct WarpRaceState {
  std::vector<LaneSyncState> lanes;  // empty until a lane takes a lock
};

struct BlockRaceState {
  AccessHistory shared;
  std::vector<WarpRaceState> warps;
  bool has_remote_accesses = false;  // another block has touched its shared memory
  bool has_locks = false;
  bool is_used = true;  // false while nothing has touched it since it was reset
};

bool is_bulk_write_to_shared(const Op& op) {
  return op.role == sim::Role::access && op.ordering.proxy == sim::Proxy::async &&
         op.access.kind != ptx::Access::kLoad && op.access.space == ptx::Space::shared;
}

bool is_ordinary_atomic(const Op& op, const AccessPurpose& purpose) {
  return op.access.kind == ptx::Access::kAtomic && !op.ordering.is_async() && !purpose.is_volatile &&
         !purpose.is_mbarrier && !purpose.is_widened && purpose.proxy == sim::Proxy::generic;
}

LaneAccess lane_access_of(const sim::Accesses& accesses, const AccessPurpose& purpose, AccessStamp stamp) {
  const bool keeps_value = !sim::has_lane(accesses.changed, stamp.lane);
  // An atomic that changes nothing, such as a failed attempt at a lock, only reads.
  const bool writes = accesses.op.access.kind == ptx::Access::kStore || !keeps_value;
  return {.accesses = accesses,
          .purpose = purpose,
          .lane = stamp.lane,
          .stamp = stamp,
          .writes = writes,
          .keeps_value = keeps_value};
}

// The location at which a barrier's completed phases are released. It differs from the barrier's own, so that a thread
// which sees a phase end late acquires nothing from the threads that have arrived for the next phase.
std::uint64_t completed_phases_at(std::uint64_t location) { return ~location; }

// The top bit of an mbarrier, or of the grid's barrier, flips with each phase.
bool ends_phase(const sim::Accesses& arrival, unsigned lane) {
  const unsigned size = arrival.op.access.size();
  const std::uint64_t before = arrival.warp.get(arrival.op.registers[1], lane) >> (8 * size - 1);
  return before != arrival.object.storage[arrival.offsets[lane] + size - 1] >> 7U;
}

class RaceCheck : public sim::Observer {
 public:
  explicit RaceCheck(devices::CaseState& state)
      : state_(state),
        gaps_(state.result),
        in_flight_(state, log_.records, log_.first_time, order_, gaps_),
        reporter_(state, order_, in_flight_, fences_, gaps_) {}

  void on_launch(const sim::LaunchState& launch) override {
    launch_ = &launch;
    auto& [purposes, is_unoptimised, has_bulk_loads, has_proxies] = kernels_[&launch.kernel];
    if (purposes.empty()) {
      purposes = purposes_of(launch.kernel);
      is_unoptimised = launch.kernel.module->is_debug();
      has_bulk_loads = std::ranges::any_of(launch.kernel.ops, is_bulk_write_to_shared);
      has_proxies =
          std::ranges::any_of(launch.kernel.ops, [](const Op& op) { return op.ordering.proxy != sim::Proxy::generic; });
    }
    keeps_loads_ = has_bulk_loads;
    do_barriers_settle_all_ = !has_proxies && !launch.kernel.uses_cluster;
    purposes_ = purposes.data();
    warps_in_block_ = warps_in_block(launch.launch);
    order_.begin_launch(launch);
    reporter_.begin_launch(launch, purposes_);
    cells_.begin_launch(purposes_, do_barriers_settle_all_);
    in_flight_.begin_launch();
    gaps_.begin_launch(launch.kernel);
    if (is_unoptimised) gaps_.note(Gap::debug_build);
    while (blocks_.size() > 1) blocks_.pop_back();
    for (BlockRaceState& block : blocks_) block.shared.reset();
    log_.begin_launch(launch);
    forget_history();
  }

  void on_launch_end() override {
    reporter_.end_launch();
    if (!launch_->stopped) in_flight_.end_all_blocks();
  }
  void on_case_end() override { reporter_.end_launch(); }

  void on_block(unsigned slot, std::uint64_t index) override {
    while (blocks_.size() <= slot) blocks_.push_back({.shared = AccessHistory(pages_)});
    if (atomics_.are_of_block_in(slot)) atomics_.drop();
    in_flight_.end_block(slot);
    order_.begin_block(slot, index);
    log_.begin_block(slot);
    BlockRaceState& block = blocks_[slot];
    if (!block.is_used && block.warps.size() == warps_in_block_) return;
    block.is_used = false;
    block.shared.clear();
    if (block.has_locks) block.warps.clear();
    block.warps.resize(warps_in_block_);
    reporter_.begin_block(slot);
    block.has_remote_accesses = block.has_locks = false;
  }

  bool follows_data() const override { return true; }

  void on_access(const sim::Accesses& accesses) override {
    const sim::ResolvedObject& object = accesses.object;
    if (object.space != ptx::Space::global && object.space != ptx::Space::shared) return;
    make_room();
    const AccessPurpose& purpose = purposes_[launch_->kernel.index_of(accesses.op)];
    if (purpose.has_unused_middle) [[unlikely]] {
      check_used_parts(accesses, purpose);
    } else if (!purpose.is_ignored) {
      check(accesses, accesses.op.access.used_size, purpose);
    }
  }

  void on_collective(const Op& op, Warp& warp, LaneMask lanes) override {
    enter_atomics_of(warp.block_slot());
    const LaneMask* masks = warp.values<LaneMask>(op.registers[0]);
    while (lanes != 0) {
      // Lanes of the mask that wait at a __syncwarp in another arm of a branch have arrived too.
      const LaneMask members = masks[std::countr_zero(lanes)] | (lanes & -lanes);
      const bool is_barrier = op.role == sim::Role::warp_barrier;
      order_.sync_lanes(warp, members, /*only_reads=*/!is_barrier);
      lanes &= ~members;
    }
  }

  void on_ordering(const Op& op, Warp& warp, LaneMask lanes) override {
    if (op.role != sim::Role::fence) {
      make_room();
      return async_.order_work(op, warp, lanes);
    }
    std::vector<LaneSyncState>& states = state_of(warp).lanes;
    sim::for_each_lane(lanes, [&](unsigned lane) {
      if (op.ordering.releases && op.ordering.is_restricted) {
        order_.fence_shared(warp, lane, /*is_promised=*/!op.instruction->has("mbarrier_init"));
      } else if (op.ordering.releases) {
        order_.fence(warp, lane, op.ordering.scope);
      }
      if (!states.empty() && states[lane].lock != Lock::none) note_fence(states[lane], op.ordering.scope);
    });
  }

  void on_mbarrier(const sim::MbarrierUse& use) override {
    if (is_event(use)) make_room();
    async_.use_mbarrier(use);
  }

  void on_arrival(Warp& warp, unsigned barrier) override {
    enter_atomics_of(warp.block_slot());
    order_.arrive(warp, barrier);
  }
  void on_barrier(const sim::BarrierPass& pass) override {
    const Warp& any = *pass.warps.front();
    if (pass.is_for_whole_block && atomics_.are_of_block_in(any.block_slot())) atomics_.drop();
    enter_atomics_of(any.block_slot());
    order_.pass_barrier(pass);
    if (order_.latest_barrier(any) == log_.now && !launch_->has_distributed_memory() && !keeps_loads_)
      blocks_[any.block_slot()].shared.drop_deferred();
  }

  void on_cluster_arrival(const Op& op, Warp& warp) override { order_.arrive_in_cluster(warp, op.ordering.releases); }
  void on_cluster_pass(const Op& /*op*/, Warp& warp) override { order_.pass_cluster_barrier(warp); }
  void on_cluster_phase(const sim::ClusterPhase& phase) override {
    order_.complete_cluster_phase(phase);
    for (unsigned rank = 0; phase.orders_everything && !keeps_loads_ && rank < launch_->cluster_size; ++rank)
      blocks_[phase.first_slot + rank].shared.drop_deferred();
  }

 private:
  WarpRaceState& state_of(const Warp& warp) { return blocks_[warp.block_slot()].warps[warp.index()]; }

  LaneSyncState& state_of(const Warp& warp, unsigned lane) {
    std::vector<LaneSyncState>& lanes = state_of(warp).lanes;
    lanes.resize(kWarpSize);
    return lanes[lane];
  }

  [[gnu::noinline]] void check_used_parts(const sim::Accesses& accesses, const AccessPurpose& purpose) {
    for_each_used_part(accesses, [&](const sim::Accesses& part, unsigned size) { check(part, size, purpose); });
  }

  // Each lane touched `size` bytes.
  [[gnu::always_inline]] void check(const sim::Accesses& accesses, unsigned size, const AccessPurpose& purpose) {
    const sim::ResolvedObject& object = accesses.object;
    const Op& op = accesses.op;
    const bool is_load = op.access.kind == ptx::Access::kLoad;
    BlockRaceState& block = blocks_[accesses.warp.block_slot()];
    block.is_used = true;
    AccessHistory& history = object.space == ptx::Space::shared ? shared_history(accesses) : globals_.of(object.begin);
    if (purpose.is_strong() && is_quiet_atomic(accesses, purpose)) return check_quiet_atomic(accesses, size, history);
    if (object.space == ptx::Space::shared) enter_atomics_of(object.block_slot);
    const bool is_plain =
        !purpose.is_strong() && purpose.proxy == sim::Proxy::generic && purpose.gap == Gap::none && !block.has_locks;
    if (op.ordering.is_async()) {
      check_async(accesses, size, purpose, history);
    } else if (!is_plain) {
      check_synchronising(accesses, size, purpose, history);
    } else if (const std::uint32_t record = record_for(op, accesses.warp, Lock::none);
               is_load && can_defer(accesses, history)) {
      defer(accesses, size, record, history);
    } else {
      check_plain(accesses, size, purpose, record, history);
    }
    history.latest_access = log_.now;
    if (!is_load) history.latest_write = log_.now;
  }

  [[gnu::noinline]] void check_synchronising(const sim::Accesses& accesses, unsigned size, const AccessPurpose& purpose,
                                             AccessHistory& history) {
    if (accesses.op.access.kind != ptx::Access::kLoad) prepare_to_write(accesses, history);
    history.fit(accesses, size);
    if (purpose.gap != Gap::none) gaps_.note(purpose.gap);
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
      LaneAccess current = lane_access_of(accesses, purpose, {.lane = lane});
      synchronise_and_check(current, size, history);
    });
  }

  // Whether `synchronise_and_check` would find nothing to acquire or release in any lane of this strong access.
  bool is_quiet_atomic(const sim::Accesses& accesses, const AccessPurpose& purpose) const {
    const Op& op = accesses.op;
    const bool is_ordinary =
        is_ordinary_atomic(op, purpose) && !purpose.is_cas && accesses.object.begin != launch_->grid_workspace;
    const bool may_be_flag = op.ordering.releases || purpose.depends_on_loads || purpose.is_polled ||
                             (purpose.result_is_used && order_.may_acquire()) || order_.may_release(accesses.warp);
    return is_ordinary && !may_be_flag && !blocks_[accesses.warp.block_slot()].has_locks && launch_->has_fast_paths;
  }

  [[gnu::noinline]] void check_quiet_atomic(const sim::Accesses& accesses, unsigned size, AccessHistory& history) {
    const Warp& warp = accesses.warp;
    const bool is_shared = accesses.object.space == ptx::Space::shared;
    const bool defers = is_shared && do_barriers_settle_all_ && history.latest_access <= order_.latest_barrier(warp) &&
                        !history.has_async_accesses && !history.has_repeats();
    prepare_to_write(accesses, history);
    history.fit(accesses, size);
    const std::uint32_t record = record_for(accesses.op, warp, Lock::none);
    log_.records[record].has_changed_memory |= accesses.changed != 0;
    history.latest_write = log_.now;
    if (defers) {
      if (!atomics_.has_room_for(warp)) enter_atomics();
      return atomics_.add(accesses, record);
    }
    if (is_shared) enter_atomics_of(accesses.object.block_slot);
    check_lanes(accesses, record, history);
    history.latest_access = log_.now;
    if (is_shared || accesses.changed == 0) return;
    const unsigned last = std::bit_width(accesses.changed) - 1;
    reporter_.note_flag_write(warp, last, accesses.object.begin + accesses.offsets[last], log_.first_time + record);
  }

  void check_lanes(const sim::Accesses& accesses, std::uint32_t record, AccessHistory& history) {
    const AccessPurpose& purpose = purposes_[launch_->kernel.index_of(accesses.op)];
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
      check_lane(lane_access_of(accesses, purpose, {.record = record, .lane = lane}), accesses.op.access.used_size,
                 history);
    });
  }

  // This must come before anything else that touches the block's shared memory, or that changes its BarrierOrder.
  void enter_atomics_of(unsigned slot) {
    if (atomics_.are_of_block_in(slot)) [[unlikely]] {
      enter_atomics();
    }
  }

  [[gnu::noinline]] void enter_atomics() {
    atomics_.take_all([this](const sim::Accesses& accesses, std::uint32_t record) {
      check_lanes(accesses, record, blocks_[accesses.object.block_slot].shared);
    });
  }

  void prepare_to_write(const sim::Accesses& accesses, AccessHistory& history) {
    if (history.has_forgotten_reads()) gaps_.note(Gap::forgotten_history);
    if (!history.has_deferred()) return;
    const bool may_replace = accesses.object.space == ptx::Space::shared && do_barriers_settle_all_ &&
                             !history.has_async_accesses && launch_->has_fast_paths;
    history.enter_deferred(log_.records, may_replace ? log_.first_after(order_.latest_barrier(accesses.warp)) : 1);
  }

  // Towards earlier accesses, an asynchronous one is ordered as its thread was when it issued it.
  [[gnu::noinline]] void check_async(const sim::Accesses& accesses, unsigned size, const AccessPurpose& purpose,
                                     AccessHistory& history) {
    const bool is_load = accesses.op.access.kind == ptx::Access::kLoad;
    const bool is_on_mbarrier = accesses.op.ordering.completion == sim::Completion::mbarrier;
    history.has_async_accesses = true;
    if (!is_load) prepare_to_write(accesses, history);
    const bool defers =
        is_load && can_defer(accesses, history) && (!is_on_mbarrier || std::has_single_bit(accesses.lanes));
    std::uint32_t record = is_on_mbarrier ? 0 : async_.issue_in_group(accesses);
    if (defers) {
      return defer(accesses, size,
                   is_on_mbarrier ? async_.issue_on_mbarrier(accesses, std::countr_zero(accesses.lanes)) : record,
                   history);
    }
    history.fit(accesses, size);
    sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
      if (is_on_mbarrier) record = async_.issue_on_mbarrier(accesses, lane);
      log_.records[record].has_changed_memory |= sim::has_lane(accesses.changed, lane);
      check_lane(lane_access_of(accesses, purpose, {.record = record, .lane = lane}), size, history);
    });
  }

  AccessHistory& shared_history(const sim::Accesses& accesses) {
    BlockRaceState& owner = blocks_[accesses.object.block_slot];
    if (accesses.object.block_slot != accesses.warp.block_slot()) owner.is_used = owner.has_remote_accesses = true;
    return owner.shared;
  }

  // The time of the latest barrier that ordered all earlier accesses to this shared memory before the warp's.
  Time latest_barrier_for(const sim::Accesses& accesses) const {
    return blocks_[accesses.object.block_slot].has_remote_accesses ? order_.latest_cluster_barrier(accesses.warp)
                                                                   : order_.latest_barrier(accesses.warp);
  }

  void make_room() {
    if (log_.has_room() && pages_.bytes_in_use() <= kMaxHistoryBytes) return;
    gaps_.note(Gap::forgotten_history);
    forget_history();
  }

  [[gnu::noinline]] void forget_history() {
    atomics_.drop();
    in_flight_.forget();
    fences_.clear();
    globals_.clear();
    for (BlockRaceState& block : blocks_) block.shared.clear();
    log_.forget();
    deferred_count_ = 0;
  }

  [[gnu::always_inline]] std::uint32_t record_for(const Op& op, const Warp& warp, Lock lock) {
    return log_.find_or_add(op, warp, lock, order_.epoch(warp));
  }

  bool can_defer(const sim::Accesses& accesses, const AccessHistory& history) const {
    if (accesses.object.space == ptx::Space::global)
      return history.latest_write == 0 && accesses.object.size <= UINT32_MAX;
    return history.latest_write <= latest_barrier_for(accesses) && !history.has_async_accesses;
  }

  [[gnu::always_inline]] void defer(const sim::Accesses& accesses, unsigned size, std::uint32_t record,
                                    AccessHistory& history) {
    if (accesses.object.space == ptx::Space::global) {
      ++deferred_count_;
      if (deferred_count_ % AccessHistory::kMaxDeferred == 0) globals_.forget_deferred();
    }
    history.defer(accesses, size, record);
  }

  static void note_fence(LaneSyncState& lane, MemoryScope scope) {
    constexpr std::array kByScope{Lock::unfenced, Lock::fenced_in_block, Lock::fenced_in_cluster, Lock::fenced};
    lane.lock = std::max(lane.lock, kByScope.at(static_cast<std::size_t>(scope)));
  }

  // The slow path, for accesses that may synchronise: atomics, volatile accesses, and any access in a block
  // that has taken a lock.
  void synchronise_and_check(LaneAccess& current, unsigned size, AccessHistory& history) {
    const sim::Accesses& accesses = current.accesses;
    const Op& op = accesses.op;
    const AccessPurpose& purpose = current.purpose;
    Warp& warp = accesses.warp;
    const unsigned lane = current.lane;
    const bool is_shared = accesses.object.space == ptx::Space::shared;
    const std::uint64_t location = accesses.object.begin + accesses.offsets[lane];

    const bool has_phases = purpose.is_mbarrier || accesses.object.begin == launch_->grid_workspace;
    if (purpose.result_is_used) order_.acquire(warp, lane, has_phases ? completed_phases_at(location) : location);
    // An atomic that takes a ticket has waited for nobody: in another order, it would have come first.
    if (purpose.passes_on_loads && purpose.result_is_used && (!current.writes || purpose.is_polled))
      order_.acquire_loads(accesses, lane);
    const Lock lock = lock_held_at(current, location);
    current.stamp.record = record_for(op, warp, lock);
    log_.records[current.stamp.record].has_changed_memory |= !current.keeps_value;
    check_lane(current, size, history);

    if (!is_shared && purpose.is_polled) reporter_.note_flag_poll(warp, lane, location, log_.now);
    if (purpose.is_strong() && op.access.kind != ptx::Access::kLoad && (!purpose.is_cas || current.writes))
      release(current, location, has_phases);
  }

  // For a strong write, which may set a flag.
  void release(const LaneAccess& current, std::uint64_t location, bool has_phases) {
    const sim::Accesses& accesses = current.accesses;
    const Op& op = accesses.op;
    const AccessPurpose& purpose = current.purpose;
    Warp& warp = accesses.warp;
    const unsigned lane = current.lane;
    const bool is_shared = accesses.object.space == ptx::Space::shared;
    const MemoryScope widest_in_shared = launch_->has_distributed_memory() ? MemoryScope::cluster : MemoryScope::block;
    const MemoryScope scope = is_shared ? std::min(purpose.scope, widest_in_shared) : purpose.scope;
    const unsigned slot = is_shared ? accesses.object.block_slot : warp.block_slot();
    if (!is_shared && current.writes)
      reporter_.note_flag_write(warp, lane, location, log_.first_time + current.stamp.record);
    if (purpose.passes_on_loads) order_.release_loads(accesses, lane, purpose.depends_on_loads);
    if (purpose.completes_copy) {
      order_.complete_copy(warp, lane, location);
    } else {
      if (op.ordering.releases && purpose.is_mbarrier && scope == MemoryScope::block && slot != warp.block_slot()) {
        order_.fence_shared(warp, lane, /*is_promised=*/false);
      } else if (op.ordering.releases) {
        order_.fence(warp, lane, scope);
      }
      order_.release(warp, lane, location, scope);
    }
    if (has_phases && ends_phase(accesses, lane)) order_.forward(slot, location, completed_phases_at(location));
    if (purpose.is_cas) take_lock(op, warp, lane, location);
  }

  // An atomicCAS that changes 0 to 1 counts as taking a lock.
  void take_lock(const Op& cas, Warp& warp, unsigned lane, std::uint64_t location) {
    if (warp.get(cas.registers[1], lane) != 0 || warp.get(cas.registers[3], lane) != 1) return;
    LaneSyncState& holder = state_of(warp, lane);
    blocks_[warp.block_slot()].has_locks = true;
    holder.lock = Lock::unfenced;
    holder.lock_location = location;
    if (cas.ordering.acquires) note_fence(holder, cas.ordering.scope);
  }

  // A write to the lock's own location gives the lock up.
  Lock lock_held_at(const LaneAccess& current, std::uint64_t location) {
    std::vector<LaneSyncState>& lanes = state_of(current.accesses.warp).lanes;
    if (lanes.empty()) return Lock::none;
    LaneSyncState& lane = lanes[current.lane];
    if (current.writes && lane.lock_location == location) {
      if (state_.is_whole_program) gaps_.note(Gap::lock_order);  // a search tries other orders by itself
      lane.lock = Lock::none;
    }
    return lane.lock;
  }

  StampFastPath stamp_fast_path(const sim::Accesses& accesses, std::uint32_t record,
                                const AccessHistory& history) const {
    const Warp& warp = accesses.warp;
    StampFastPath path{.record = record,
                       .is_load = accesses.op.access.kind == ptx::Access::kLoad,
                       .first_unordered = 1,
                       .first_own = AccessStamp::kMaxRecords,
                       .first_unsynced = {}};
    if (history.has_async_accesses) return path;  // they stay in flight across a barrier
    // Other blocks may have touched global memory.
    if (accesses.object.space == ptx::Space::shared)
      path.first_unordered = log_.first_after(latest_barrier_for(accesses));
    const LaneSyncTimes* syncs = order_.barrier_order(warp).lane_syncs;
    path.first_own = log_.first_of_turn(warp);
    path.first_unsynced = {log_.first_after(syncs[0].whole_warp), log_.first_after(syncs[1].whole_warp)};
    return path;
  }

  [[gnu::noinline]] void check_plain(const sim::Accesses& accesses, unsigned size, const AccessPurpose& purpose,
                                     std::uint32_t record, AccessHistory& history) {
    if (accesses.op.access.kind != ptx::Access::kLoad) prepare_to_write(accesses, history);
    history.fit(accesses, size);
    log_.records[record].has_changed_memory |= accesses.changed != 0;
    LaneMask rest = accesses.lanes;
    if (launch_->has_fast_paths) {
      const StampFastPath fast = stamp_fast_path(accesses, record, history);
      rest = fast.enter(accesses, size, history);
    }
    if (rest != 0) check_with_records(accesses, rest, size, purpose, record, history);
  }

  RecordFastPath record_fast_path(const Warp& warp) const {
    return {.order = order_.barrier_order(warp), .records = log_.records.data(), .first_time = log_.first_time};
  }

  [[gnu::noinline]] void check_with_records(const sim::Accesses& accesses, LaneMask lanes, unsigned size,
                                            const AccessPurpose& purpose, std::uint32_t record,
                                            AccessHistory& history) {
    const RecordFastPath ordered = record_fast_path(accesses.warp);
    const bool is_load = accesses.op.access.kind == ptx::Access::kLoad;
    const bool has_fast_paths = launch_->has_fast_paths;
    for (bool is_first = true; lanes != 0; is_first = false) {
      const AccessStamp stamp{.record = record, .lane = static_cast<unsigned>(std::countr_zero(lanes))};
      bool are_settled = is_load && accesses.pattern == sim::Accesses::kUniform && !is_first;
      history.for_each_cell(accesses.object.storage_offset + accesses.offsets[stamp.lane], size, [&](ShadowCell& cell) {
        const bool is_done = has_fast_paths && (is_load ? ordered.read(cell, stamp) : ordered.write(cell, stamp));
        if (!is_done) cells_.check(lane_access_of(accesses, purpose, stamp), cell);
        are_settled = are_settled && is_done && ordered.is_settled(cell, stamp);
      });
      lanes &= lanes - 1;
      if (are_settled) lanes = std::bit_floor(lanes);
    }
  }

  void check_lane(const LaneAccess& current, unsigned size, AccessHistory& history) {
    const sim::Accesses& accesses = current.accesses;
    const std::uint64_t offset = accesses.object.storage_offset + accesses.offsets[current.lane];
    if (current.writes && current.purpose.scope == MemoryScope::device &&
        is_ordinary_atomic(accesses.op, current.purpose) && launch_->has_fast_paths) {
      const RecordFastPath ordered = record_fast_path(accesses.warp);
      return history.for_each_cell(offset, size, [&](ShadowCell& cell) {
        if (!ordered.update(cell, current.stamp, purposes_)) cells_.check(current, cell);
      });
    }
    const auto check_cell = [&](ShadowCell& cell) { cells_.check(current, cell); };
    if (!current.purpose.is_widened) return history.for_each_cell(offset, size, check_cell);
    for_each_changed_byte(accesses, current.lane, [&](unsigned byte) {
      history.fit(1);
      history.for_each_cell(offset + byte, 1, check_cell);
    });
  }

  const devices::CaseState& state_;
  std::unordered_map<const sim::DecodedKernel*, KernelPurposes> kernels_;
  PagePool pages_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  const AccessPurpose* purposes_ = nullptr;
  unsigned warps_in_block_ = 0;
  bool keeps_loads_ = false;  // across barriers, since a bulk copy that overwrites their bytes may lack a proxy fence
  RecordLog log_;
  std::size_t deferred_count_ = 0;
  // Whether no access to shared memory can race with one from before its block's latest barrier, unless that was
  // asynchronous. Across proxies and in a cluster, one can.
  bool do_barriers_settle_all_ = false;
  DeferredAtomics atomics_;
  HappensBefore order_{log_.now, gaps_};
  std::vector<BlockRaceState> blocks_;  // by slot
  GlobalHistories globals_{pages_};
  Gaps gaps_;
  InFlight in_flight_;
  ProxyFences fences_{order_, gaps_};
  AsyncRecords async_{log_, order_, in_flight_, fences_};
  ConflictReporter reporter_;
  CellCheck cells_{log_.records, log_.first_time, order_, in_flight_, fences_, reporter_, gaps_};
};

}  // namespace

std::unique_ptr<sim::Observer> make_race_check(devices::CaseState& state) { return std::make_unique<RaceCheck>(state); }

}  // namespace warpdiff::checks
