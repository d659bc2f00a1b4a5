#include "devices/sim/checks/race/cell_check.hpp"

namespace warpdiff::checks::race {
namespace {

// Two such accesses never conflict, in any order.
bool is_atomic_on_device(const AccessPurpose& purpose) {
  return purpose.scope == sim::MemoryScope::device && !purpose.is_volatile;
}

}  // namespace

void CellCheck::check_read(const LaneAccess& current, ShadowCell& cell) {
  AccessStamp& write = cell.writes[0];
  if (current.purpose.proxy == sim::Proxy::tensor_map)
    fences_.use_map(current.accesses, current.lane, first_time_ + current.stamp.record, first_time_ + write.record);
  // Stores of the same value already have their warning. And once a thread has read a write as a flag, others may
  // read it too.
  if (write && !write.is_repeat && !write.was_read_as_flag) {
    compare_both(current, cell.writes, /*are_writes=*/true);
    write.was_read_as_flag = current.purpose.result_is_used &&
                             (current.purpose.feeds_branch || !current.purpose.is_volatile) &&
                             !is_ordered_by_barrier(current, write, /*earlier_writes=*/true);
  }
  compare(current, cell.plain_write, /*earlier_writes=*/true);
  remember(current, cell.reads, /*are_writes=*/false);
}

void CellCheck::check_write(const LaneAccess& current, ShadowCell& cell) {
  const AccessStamp previous = cell.writes[0];
  bool is_repeat = previous.is_repeat && current.keeps_value;
  if (previous && !previous.was_read_as_flag && !is_repeat) {
    const Hazard hazard = compare(current, previous, /*earlier_writes=*/true);
    is_repeat = hazard == Hazard::same_value;
    if (!is_repeat) compare(current, cell.writes[1], /*earlier_writes=*/true);
    if (hazard == Hazard::none) note_hidden_accesses(current, cell.writes, /*are_writes=*/true);
  }
  if (!is_repeat) {
    compare_both(current, cell.reads, /*are_writes=*/false);
    compare(current, cell.plain_write, /*earlier_writes=*/true);
  }
  // Other atomics need not be ordered after this one, so they must still be compared with the plain accesses before it.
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

void CellCheck::remember(const LaneAccess& current, StampPair& stamps, bool are_writes) const {
  if (stamps[0] && !may_replace(current, stamps[0], are_writes)) {
    if (!stamps[1] || may_replace(current, stamps[1], are_writes)) {
      stamps[1] = stamps[0];
    } else {
      keep_farther(records_.data(), stamps, current.stamp);
    }
  }
  stamps[0] = current.stamp;
}

inline void CellCheck::compare_both(const LaneAccess& current, const StampPair& stamps, bool are_writes) {
  const Hazard of_latest = compare(current, stamps[0], are_writes);
  const Hazard of_other = compare(current, stamps[1], are_writes);
  if (of_latest == Hazard::none && of_other == Hazard::none) note_hidden_accesses(current, stamps, are_writes);
}

// A barrier of the whole block or warp that orders both accesses of a pair also orders those for which the cell had no
// room. A flag, or a barrier of only some threads, may not.
inline void CellCheck::note_hidden_accesses(const LaneAccess& current, const StampPair& stamps, bool are_writes) {
  if (!stamps[1].hides_others) return;
  if (current.purpose.is_strong() && purposes_[records_[stamps[1].record].op].is_strong()) return;
  const BarrierOrder order = order_.barrier_order(current.accesses.warp);
  // In shared memory, no barrier of the block lies between an access and those that it hides.
  if (do_barriers_settle_all_ && current.accesses.object.space == ptx::Space::shared &&
      !records_[stamps[1].record].is_in_flight && past_of(stamps[1], are_writes).until <= order.block_synced_at) {
    return;
  }
  for (const AccessStamp earlier : stamps) {
    const PastAccesses past = past_of(earlier, are_writes);
    const bool is_own = past.lane == current.lane && order.orders(past, current.lane);
    if (!is_own && !order.orders_for_all_lanes(past)) gaps_.note(Gap::many_accesses);
  }
}

Hazard CellCheck::compare_with_stamp(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
  const AccessRecord& record = records_[earlier.record];
  const AccessPurpose& purpose = purposes_[record.op];
  Hazard hazard = Hazard::none;
  if (record.is_in_flight) {
    hazard = compare_in_flight(current, earlier, earlier_writes);
  } else {
    if (is_atomic_on_device(current.purpose) && is_atomic_on_device(purpose)) return Hazard::none;
    if (current.purpose.proxy != sim::Proxy::generic && earlier_writes && purpose.needs_proxy_fence)
      return compare_across_proxies(current, earlier);
    if (!is_ordered_by_barrier(current, earlier, earlier_writes))
      hazard =
          reporter_.report_conflict(current, records_[current.stamp.record], record, past_of(earlier, earlier_writes));
  }
  if (current.purpose.proxy == sim::Proxy::async && hazard == Hazard::none)
    note_if_unfenced(current, earlier, earlier_writes);
  return hazard;
}

Hazard CellCheck::compare_in_flight(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
  const AccessRecord& record = records_[earlier.record];
  const AccessPurpose& purpose = purposes_[record.op];
  if (current.purpose.is_strong() && purpose.is_strong()) return Hazard::none;
  const PastAccesses past = past_of(earlier, earlier_writes);
  const sim::Accesses& accesses = current.accesses;
  gaps_.now_at(accesses.op);
  if (in_flight_.is_complete(past, purpose.feeds_flag, accesses.warp, current.lane)) return Hazard::none;
  if (accesses.op.ordering.completion == sim::Completion::wgmma_group &&
      in_flight_.is_complete_for_warpgroup(past, accesses.warp)) {
    gaps_.note(Gap::warpgroup_order);
    return Hazard::none;
  }
  return reporter_.report_conflict(current, records_[current.stamp.record], record, past);
}

// The earlier access is ordered before the current one, which goes through the async proxy.
void CellCheck::note_if_unfenced(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
  const Gap gap = purposes_[records_[earlier.record].op].gap_without_fence;
  if (gap == Gap::none || gaps_.is_noted(gap)) return;
  gaps_.now_at(current.accesses.op);
  const auto fence_follows = [&](const PastAccesses& past) {
    return fences_.lie_between(past, current.accesses, current.lane);
  };
  const PastAccesses past = past_of(earlier, earlier_writes);
  if (!(gap == Gap::unfenced_copy ? in_flight_.any_wait_for(past, fence_follows) : fence_follows(past)))
    gaps_.note(gap);
}

// A proxy fence between two accesses also shows that they are ordered.
Hazard CellCheck::compare_across_proxies(const LaneAccess& current, AccessStamp write) {
  const PastAccesses past = past_of(write, /*writes=*/true);
  if (fences_.lie_between(past, current.accesses, current.lane)) return Hazard::none;
  const AccessRecord& own = records_[current.stamp.record];
  const AccessRecord& record = records_[write.record];
  if (!is_ordered_by_barrier(current, write, /*earlier_writes=*/true)) {
    const Hazard hazard = reporter_.report_conflict(current, own, record, past);
    if (hazard != Hazard::none) return hazard;
  }
  return reporter_.report_missing_fence(current, own, record, past);
}

// Whether all that is ordered after the current access is also ordered after the earlier one.
inline bool CellCheck::may_replace(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) const {
  if (!records_[earlier.record].is_in_flight) return is_ordered_by_barrier(current, earlier, earlier_writes);
  return in_flight_.completes_no_later(earlier, current.stamp) ||
         in_flight_.is_complete_by_barrier(past_of(earlier, earlier_writes), current.accesses.warp, current.lane);
}

[[gnu::always_inline]] inline bool CellCheck::is_ordered_by_barrier(const LaneAccess& current, AccessStamp earlier,
                                                                    bool earlier_writes) const {
  return order_.barrier_order(current.accesses.warp).orders(past_of(earlier, earlier_writes), current.lane);
}

}  // namespace warpdiff::checks::race
