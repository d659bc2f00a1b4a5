// Two fast paths of the race check. For nearly every plain access, barriers order all earlier accesses that its cells
// hold. Each path either updates a cell as the full check would, or says that it cannot and leaves the cell alone.
#pragma once

#include "devices/sim/checks/race/access_purpose.hpp"
#include "devices/sim/checks/race/happens_before.hpp"
#include "devices/sim/checks/race/history.hpp"

namespace warpdiff::checks::race {

// The first fast path. It uses only the heads of cells and the indices of records, so it tests many cells at once.
struct StampFastPath {
  std::uint32_t record;  // of the access
  bool is_load;
  std::uint32_t first_unordered;  // the records before this one are ordered before the access
  std::uint32_t first_own;        // those from here on all belong to the accessing warp
  // Of the warp's own records, those before these are ordered for all its lanes: [0] if they write, and [1] if they
  // read.
  std::array<std::uint32_t, 2> first_unsynced;

  // Enters the lanes in ascending order, each with `size` bytes, up to the first that it cannot enter. Returns that
  // lane and those after it.
  sim::LaneMask enter(const sim::Accesses& accesses, unsigned size, AccessHistory& history) const;
};

// The second fast path. It looks up the record of each stamp.
struct RecordFastPath {
  BarrierOrder order;
  const AccessRecord* records;
  Time first_time;  // of records[0]

  bool read(ShadowCell& cell, AccessStamp stamp) const {
    if (cell.writes[1] || cell.plain_write || !is_ordered(cell.writes[0], stamp, true)) return false;
    if (!is_ordered(cell.reads[0], stamp, false)) {
      if (records[cell.reads[0].record].is_in_flight || records[cell.reads[1].record].is_in_flight) return false;
      if (is_ordered(cell.reads[1], stamp, false)) {
        cell.reads[1] = cell.reads[0];
      } else {
        keep_farther(records, cell.reads, stamp);
      }
    }
    cell.reads[0] = stamp;
    return true;
  }

  bool write(ShadowCell& cell, AccessStamp stamp) const {
    if (cell.writes[0].is_repeat || cell.writes[1] || cell.plain_write || !is_ordered(cell.writes[0], stamp, true) ||
        !is_ordered(cell.reads[0], stamp, false) || !is_ordered(cell.reads[1], stamp, false)) {
      return false;
    }
    if (cell.reads[1].hides_others && order.lane_syncs[1].pairs) return false;
    cell.writes[0] = stamp;
    cell.reads = {};
    return true;
  }

  // For an atomic of device scope that changes memory. It need not be ordered with others of its kind. `purposes` is
  // indexed by pc.
  [[gnu::always_inline, gnu::flatten]] bool update(ShadowCell& cell, AccessStamp stamp,
                                                   const AccessPurpose* purposes) const {
    const auto purpose_of = [&](AccessStamp one) -> const AccessPurpose& { return purposes[records[one.record].op]; };
    const auto is_atomic = [&](AccessStamp one) {
      return purpose_of(one).scope == sim::MemoryScope::device && !purpose_of(one).is_volatile &&
             !records[one.record].is_in_flight;
    };
    const auto is_harmless = [&](AccessStamp one, bool writes) {
      return !one || is_atomic(one) || (!one.hides_others && is_ordered(one, stamp, writes));
    };
    auto& [latest, earlier] = cell.writes;
    if (latest.was_read_as_flag || !is_harmless(latest, true) || !is_harmless(earlier, true) ||
        !is_harmless(cell.reads[0], false) || !is_harmless(cell.reads[1], false) ||
        !is_harmless(cell.plain_write, true)) {
      return false;
    }
    if (latest && !purpose_of(latest).is_strong()) cell.plain_write = latest;
    if (purpose_of(stamp).result_is_used) {
      earlier = {};
    } else if (!is_ordered(latest, stamp, true)) {
      if (is_ordered(earlier, stamp, true)) {
        earlier = latest;
      } else {
        keep_farther(records, cell.writes, stamp);
      }
    }
    latest = stamp;
    return true;
  }

  // After `read` has succeeded for the second or a later lane of a warp that reads one address: whether it would for
  // all further lanes, and would only replace the latest read.
  bool is_settled(const ShadowCell& cell, AccessStamp stamp) const {
    const AccessStamp write = cell.writes[0];
    return race::is_settled(records, cell.reads, stamp) && !is_ordered(cell.reads[1], stamp, false) &&
           (!write || order.orders_for_all_lanes(past_of(write, records[write.record], first_time, true)));
  }

  [[gnu::always_inline]] bool is_ordered(AccessStamp earlier, AccessStamp own, bool earlier_writes) const {
    if (!earlier) return true;
    const AccessRecord& record = records[earlier.record];
    return !record.is_in_flight && order.orders(past_of(earlier, record, first_time, earlier_writes), own.lane);
  }
};

}  // namespace warpdiff::checks::race
