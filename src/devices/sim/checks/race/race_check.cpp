// Finds races in shared and global memory. It follows the launch's synchronisation, and compares each access with the
// latest accesses to the same bytes. ConflictReporter decides what an unordered pair means.
#include <unordered_map>
#include <utility>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/race/conflict_reporter.hpp"
#include "devices/sim/checks/race/fast_paths.hpp"
#include "devices/sim/checks/race/happens_before.hpp"
#include "devices/sim/checks/race/hazard.hpp"
#include "devices/sim/checks/race/history.hpp"

namespace warpdiff::checks {
namespace {

using namespace race;
using sim::LaneMask;
using sim::MemoryScope;
using sim::Op;
using sim::Warp;

// Once the history takes this much memory, all earlier accesses are forgotten.
constexpr std::size_t kMaxHistoryBytes = 512 << 20;

struct PendingCopy {
  const Op* op;
  std::uint32_t offset;            // in shared storage
  std::uint32_t groups_after = 0;  // the commits since the copy began
};

struct LaneSyncState {
  Lock lock = Lock::none;
  std::uint64_t lock_location = 0;
  std::vector<PendingCopy> copies;  // not yet waited for
};

struct WarpRaceState {
  std::array<std::uint32_t, 32> recent_records{};  // indices of records, by a hash of the op
  std::vector<LaneSyncState> lanes;                // empty until a lane takes a lock or starts a copy
};

struct BlockRaceState {
  AccessHistory shared;
  std::vector<WarpRaceState> warps;
  bool has_locks = false;
  bool has_copies = false;
  bool is_used = true;  // false while nothing has touched it since it was reset
  std::size_t copies_in_flight = 0;
};

// Two such accesses never conflict, in any order.
bool is_atomic_on_device(const AccessPurpose& purpose) {
  return purpose.scope == MemoryScope::device && !purpose.is_volatile;
}

bool is_by_warp(const AccessRecord& record, const Warp& warp) {
  return record.block == static_cast<std::uint32_t>(warp.block()) && record.warp == warp.index();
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
  explicit RaceCheck(devices::CaseState& state) : reporter_(state, order_) {}

  void on_launch(const sim::LaunchState& launch) override {
    launch_ = &launch;
    std::vector<AccessPurpose>& purposes = purposes_by_kernel_[&launch.kernel];
    if (purposes.empty()) purposes = purposes_of(launch.kernel);
    purposes_ = purposes.data();
    warps_in_block_ = warps_in_block(launch.launch);
    order_.begin_launch(warps_in_block_);
    reporter_.begin_launch(launch, purposes_);
    while (blocks_.size() > 1) blocks_.pop_back();
    for (BlockRaceState& block : blocks_) block.shared.reset();
    now_ = 0;
    forget_history();
  }

  void on_block(unsigned slot, std::uint64_t index) override {
    while (blocks_.size() <= slot) blocks_.push_back({.shared = AccessHistory(pages_)});
    order_.begin_block(slot, index);
    BlockRaceState& block = blocks_[slot];
    if (!block.is_used && block.warps.size() == warps_in_block_) return;
    block.is_used = false;
    block.shared.clear();
    block.warps.clear();
    block.warps.resize(warps_in_block_);
    reporter_.begin_block(slot);
    block.has_locks = block.has_copies = false;
    block.copies_in_flight = 0;
  }

  bool follows_data() const override { return true; }

  void on_access(const sim::Accesses& accesses) override {
    const sim::ResolvedObject& object = accesses.object;
    if (object.space != ptx::Space::global && object.space != ptx::Space::shared) return;
    if (records_.size() + 2 * kWarpSize > AccessStamp::kMaxRecords || pages_.bytes_in_use() > kMaxHistoryBytes)
      forget_history();
    const Op& op = accesses.op;
    const AccessPurpose& purpose = purposes_[launch_->kernel.index_of(op)];
    BlockRaceState& block = blocks_[accesses.warp.block_slot()];
    block.is_used = true;
    AccessHistory& history = object.space == ptx::Space::shared ? block.shared : globals_.of(object.begin);
    const bool is_plain = !purpose.is_strong() && !op.ordering.is_async && !block.has_locks;
    const std::uint32_t warp_record = is_plain ? record_for(op, accesses.warp, Lock::none, /*is_in_flight=*/false) : 0;
    if (op.access.kind != ptx::Access::kLoad) {
      history.enter_deferred(records_);
    } else if (is_plain && can_defer(accesses, history)) {
      return defer(accesses, warp_record, history);
    }
    history.fit(accesses);
    if (is_plain) {
      check_plain(accesses, purpose, warp_record, history);
    } else {
      sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
        LaneAccess current = lane_access_of(accesses, purpose, {.lane = lane});
        synchronise_and_check(current, history);
      });
    }
    if (op.access.kind != ptx::Access::kLoad) history.latest_write = now_;
  }

  void on_collective(const Op& op, Warp& warp, LaneMask lanes) override {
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
    std::vector<LaneSyncState>& states = state_of(warp).lanes;
    sim::for_each_lane(lanes, [&](unsigned lane) {
      if (op.role != sim::Role::fence) {
        if (!states.empty()) finish_copies(op, warp, lane);
        return;
      }
      if (op.ordering.releases) order_.fence(warp, lane, op.ordering.scope);
      if (!states.empty() && states[lane].lock != Lock::none) note_fence(states[lane], op.ordering.scope);
    });
  }

  void on_arrival(Warp& warp, unsigned barrier) override { order_.arrive(warp, barrier); }
  void on_barrier(const sim::BarrierPass& pass) override {
    order_.pass_barrier(pass);
    const Warp& any = *pass.warps.front();
    if (order_.latest_barrier(any) == now_) blocks_[any.block_slot()].shared.drop_deferred();
  }

 private:
  WarpRaceState& state_of(const Warp& warp) { return blocks_[warp.block_slot()].warps[warp.index()]; }

  LaneSyncState& state_of(const Warp& warp, unsigned lane) {
    std::vector<LaneSyncState>& lanes = state_of(warp).lanes;
    lanes.resize(kWarpSize);
    return lanes[lane];
  }

  void forget_history() {
    globals_.clear();
    for (BlockRaceState& block : blocks_) block.shared.clear();
    records_.assign(1, {});
    first_record_of_turn_ = 1;
    deferred_count_ = 0;
    first_time_ = now_++;
  }

  // The index of the record for this access. Reuses a record of the same op if the warp has not synchronised since.
  std::uint32_t record_for(const Op& op, const Warp& warp, Lock lock, bool is_in_flight) {
    const AccessRecord wanted{.block = static_cast<std::uint32_t>(warp.block()),
                              .op = static_cast<std::uint32_t>(launch_->kernel.index_of(op)),
                              .warp = static_cast<std::uint8_t>(warp.index()),
                              .lock = lock,
                              .is_in_flight = is_in_flight};
    auto& recent_records = state_of(warp).recent_records;
    std::uint32_t& recent = recent_records[wanted.op % recent_records.size()];
    if (recent != 0 && recent < records_.size() && first_time_ + recent >= order_.epoch(warp)) {
      const AccessRecord& known = records_[recent];
      if (known.op == wanted.op && known.block == wanted.block && known.warp == wanted.warp && known.lock == lock &&
          known.is_in_flight == is_in_flight) {
        return recent;
      }
    }
    recent = records_.size();
    if (!is_by_warp(records_.back(), warp)) first_record_of_turn_ = recent;
    records_.emplace_back() = wanted;
    ++now_;
    return recent;
  }

  bool can_defer(const sim::Accesses& accesses, const AccessHistory& history) const {
    if (accesses.object.space == ptx::Space::global)
      return history.latest_write == 0 && accesses.object.size <= UINT32_MAX;
    return history.latest_write <= order_.latest_barrier(accesses.warp) &&
           blocks_[accesses.warp.block_slot()].copies_in_flight == 0;
  }

  void defer(const sim::Accesses& accesses, std::uint32_t record, AccessHistory& history) {
    if (accesses.object.space == ptx::Space::global) {
      ++deferred_count_;
      if (deferred_count_ % AccessHistory::kMaxDeferred == 0) globals_.drop_deferred();
    }
    history.defer(accesses, record);
  }

  static void note_fence(LaneSyncState& lane, MemoryScope scope) {
    lane.lock = std::max(lane.lock, scope == MemoryScope::device ? Lock::fenced : Lock::fenced_in_block);
  }

  // The slow path, for accesses that may synchronise: atomics, volatile accesses, copies, and any access in a block
  // that has taken a lock.
  void synchronise_and_check(LaneAccess& current, AccessHistory& history) {
    const sim::Accesses& accesses = current.accesses;
    const Op& op = accesses.op;
    const AccessPurpose& purpose = current.purpose;
    Warp& warp = accesses.warp;
    const unsigned lane = current.lane;
    const bool is_shared = accesses.object.space == ptx::Space::shared;
    const std::uint64_t location = accesses.object.begin + accesses.offsets[lane];
    const MemoryScope scope = is_shared ? MemoryScope::block : purpose.scope;

    const bool has_phases = purpose.is_mbarrier || accesses.object.begin == launch_->grid_workspace;
    if (purpose.result_is_used) order_.acquire(warp, lane, has_phases ? completed_phases_at(location) : location);
    std::vector<LaneSyncState>& lanes = state_of(warp).lanes;
    if (!lanes.empty() && current.writes && lanes[lane].lock_location == location) lanes[lane].lock = Lock::none;
    current.stamp.record = record_for(op, warp, lanes.empty() ? Lock::none : lanes[lane].lock, op.ordering.is_async);
    if (!purpose.is_widened) check(current, history);

    if (!is_shared && purpose.is_polled) reporter_.note_flag_poll(warp, location, now_);
    if (!is_shared && purpose.is_strong() && current.writes)
      reporter_.note_flag_write(warp, location, first_time_ + current.stamp.record);
    if (op.ordering.is_async) {
      const auto offset = static_cast<std::uint32_t>(accesses.object.storage_offset + accesses.offsets[lane]);
      state_of(warp, lane).copies.push_back({.op = &op, .offset = offset});
      ++blocks_[warp.block_slot()].copies_in_flight;
      blocks_[warp.block_slot()].has_copies = true;
    }
    if (!purpose.is_strong() || op.access.kind == ptx::Access::kLoad || (purpose.is_cas && !current.writes)) return;
    if (op.ordering.releases) order_.fence(warp, lane, scope);
    order_.release(warp, lane, location, scope);
    if (has_phases && ends_phase(accesses, lane)) order_.forward(warp, location, completed_phases_at(location));
    // An atomicCAS that changes 0 to 1 counts as taking a lock.
    if (purpose.is_cas && warp.get(op.registers[1], lane) == 0 && warp.get(op.registers[3], lane) == 1) {
      LaneSyncState& holder = state_of(warp, lane);
      blocks_[warp.block_slot()].has_locks = true;
      holder.lock = Lock::unfenced;
      holder.lock_location = location;
      if (op.ordering.acquires) note_fence(holder, op.ordering.scope);
    }
  }

  void finish_copies(const Op& op, Warp& warp, unsigned lane) {
    std::vector<PendingCopy>& copies = state_of(warp, lane).copies;
    if (op.role == sim::Role::copy_commit) {
      for (PendingCopy& copy : copies) ++copy.groups_after;
      return;
    }
    std::erase_if(copies, [&](const PendingCopy& copy) {
      if (op.role == sim::Role::copy_wait && copy.groups_after <= op.mode) return false;
      const std::uint32_t finished = record_for(*copy.op, warp, Lock::none, /*is_in_flight=*/false);
      BlockRaceState& block = blocks_[warp.block_slot()];
      --block.copies_in_flight;
      block.shared.latest_write = now_;
      block.shared.for_each_cell(copy.offset, copy.op->access.used_size, [&](ShadowCell& cell) {
        AccessStamp& write = cell.writes[0];
        const AccessRecord& record = records_[write.record];
        if (record.is_in_flight && record.warp == warp.index() && write.lane == lane) write.record = finished;
      });
      return true;
    });
  }

  StampFastPath stamp_fast_path(const sim::Accesses& accesses) const {
    const Warp& warp = accesses.warp;
    const bool is_shared = accesses.object.space == ptx::Space::shared;
    // A copy stays in flight across a barrier.
    if (is_shared && blocks_[warp.block_slot()].has_copies) return {1, AccessStamp::kMaxRecords};
    const Time barrier = is_shared ? order_.latest_barrier(warp) : 0;  // other blocks may have touched global memory
    return {barrier > first_time_ ? barrier - first_time_ : 1,
            is_by_warp(records_.back(), warp) ? first_record_of_turn_ : AccessStamp::kMaxRecords};
  }

  [[gnu::noinline]] void check_plain(const sim::Accesses& accesses, const AccessPurpose& purpose, std::uint32_t record,
                                     AccessHistory& history) {
    const StampFastPath fast = stamp_fast_path(accesses);
    const RecordFastPath ordered{
        .order = order_.barrier_order(accesses.warp), .records = records_.data(), .first_time = first_time_};
    const unsigned size = accesses.op.access.used_size;
    const auto offset_of = [&, start = accesses.object.storage_offset](unsigned lane) {
      return start + accesses.offsets[lane];
    };
    const auto check_with = [&](auto try_fast) {
      history.for_each_cell(accesses.lanes, size, offset_of,
                            [=, this, &accesses, &purpose, &ordered](unsigned lane, ShadowCell& cell) {
                              const AccessStamp stamp{.record = record, .lane = lane};
                              if (!try_fast(cell, stamp)) [[unlikely]] {
                                check_with_records(accesses, purpose, ordered, stamp, cell);
                              }
                            });
    };
    if (accesses.op.access.kind == ptx::Access::kLoad) {
      check_with([fast](ShadowCell& cell, AccessStamp stamp) { return fast.read(cell, stamp); });
    } else {
      check_with([fast](ShadowCell& cell, AccessStamp stamp) { return fast.write(cell, stamp); });
    }
  }

  [[gnu::noinline]] void check_with_records(const sim::Accesses& accesses, const AccessPurpose& purpose,
                                            const RecordFastPath& ordered, AccessStamp stamp, ShadowCell& cell) {
    const bool is_load = accesses.op.access.kind == ptx::Access::kLoad;
    if (is_load ? ordered.read(cell, stamp) : ordered.write(cell, stamp)) return;
    const LaneAccess current = lane_access_of(accesses, purpose, stamp);
    check_cell(current, cell);
  }

  void check(const LaneAccess& current, AccessHistory& history) {
    const sim::Accesses& accesses = current.accesses;
    history.for_each_cell(accesses.object.storage_offset + accesses.offsets[current.lane], accesses.op.access.used_size,
                          [&](ShadowCell& cell) { check_cell(current, cell); });
  }

  [[gnu::always_inline]] void check_cell(const LaneAccess& current, ShadowCell& cell) {
    if (current.writes) {
      check_write(current, cell);
    } else {
      check_read(current, cell);
    }
  }

  void check_read(const LaneAccess& current, ShadowCell& cell) {
    AccessStamp& write = cell.writes[0];
    // Stores of the same value already have their warning. And once a thread has read a write as a flag, others may
    // read it too.
    if (write && !write.is_repeat && !write.was_read_as_flag) {
      for (const AccessStamp earlier : cell.writes) compare(current, earlier, /*earlier_writes=*/true);
      write.was_read_as_flag = current.purpose.result_is_used &&
                               (current.purpose.feeds_branch || !current.purpose.is_volatile) &&
                               !is_ordered_by_barrier(current, write, /*earlier_writes=*/true);
    }
    compare(current, cell.plain_write, /*earlier_writes=*/true);
    remember(current, cell.reads, /*are_writes=*/false);
  }

  void check_write(const LaneAccess& current, ShadowCell& cell) {
    const AccessStamp previous = cell.writes[0];
    bool is_repeat = previous.is_repeat && current.keeps_value;
    if (previous && !previous.was_read_as_flag && !is_repeat) {
      is_repeat = compare(current, previous, /*earlier_writes=*/true) == Hazard::same_value;
      if (!is_repeat) compare(current, cell.writes[1], /*earlier_writes=*/true);
    }
    if (!is_repeat) {
      for (const AccessStamp earlier : cell.reads) compare(current, earlier, /*earlier_writes=*/false);
      compare(current, cell.plain_write, /*earlier_writes=*/true);
    }
    // Other atomics need not be ordered after this one, so they must still be compared with the plain accesses before
    // it.
    if (!current.purpose.is_strong()) {
      cell.plain_write = {};
      if (!is_repeat) cell.reads = {};
    } else if (previous && !previous.was_read_as_flag && !purposes_[records_[previous.record].op].is_strong()) {
      cell.plain_write = previous;
    }
    // An atomic whose result is unused acquires nothing, so the write before it stays in the cell.
    if (!current.purpose.is_strong() || current.purpose.result_is_used || previous.was_read_as_flag) cell.writes = {};
    remember(current, cell.writes, /*are_writes=*/true);
    cell.writes[0].is_repeat = is_repeat;
  }

  void remember(const LaneAccess& current, std::array<AccessStamp, 2>& stamps, bool are_writes) {
    if (stamps[0] && !is_ordered_by_barrier(current, stamps[0], are_writes) &&
        (!stamps[1] || is_ordered_by_barrier(current, stamps[1], are_writes))) {
      stamps[1] = stamps[0];
    }
    stamps[0] = current.stamp;
  }

  PastAccesses past_of(AccessStamp stamp, bool writes) const {
    return race::past_of(stamp, records_[stamp.record], first_time_, writes);
  }

  bool is_ordered_by_barrier(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
    return order_.barrier_order(current.accesses.warp).orders(past_of(earlier, earlier_writes), current.lane);
  }

  Hazard compare(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
    if (!earlier) return Hazard::none;
    const AccessRecord& record = records_[earlier.record];
    if (record.is_in_flight) return report_conflict(current, earlier, earlier_writes);
    const bool are_atomic = is_atomic_on_device(current.purpose) && is_atomic_on_device(purposes_[record.op]);
    return are_atomic || is_ordered_by_barrier(current, earlier, earlier_writes)
               ? Hazard::none
               : report_conflict(current, earlier, earlier_writes);
  }

  [[gnu::noinline]] Hazard report_conflict(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
    return reporter_.report_conflict(current, records_[current.stamp.record], records_[earlier.record],
                                     past_of(earlier, earlier_writes));
  }

  std::unordered_map<const sim::DecodedKernel*, std::vector<AccessPurpose>> purposes_by_kernel_;
  PagePool pages_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  const AccessPurpose* purposes_ = nullptr;
  unsigned warps_in_block_ = 0;
  Time now_ = 0;
  Time first_time_ = 0;  // of records_[0]
  std::vector<AccessRecord> records_;
  std::uint32_t first_record_of_turn_ = 1;  // the records from here on all belong to one warp
  std::size_t deferred_count_ = 0;
  HappensBefore order_{now_};
  std::vector<BlockRaceState> blocks_;  // by slot
  GlobalHistories globals_{pages_};
  ConflictReporter reporter_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_race_check(devices::CaseState& state) { return std::make_unique<RaceCheck>(state); }

}  // namespace warpdiff::checks
