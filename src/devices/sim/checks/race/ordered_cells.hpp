// Nearly every plain access finds that barriers order all that its cells remember. These are the short ways for that.
// Each `read` and `write` leaves the cell as the full check would, or else returns false.
#pragma once

#include <emmintrin.h>

#include "devices/sim/checks/race/happens_before.hpp"
#include "devices/sim/checks/race/history.hpp"

namespace warpdiff::checks::race {

// Goes by the numbers of events alone, and so can test four stamps at once.
class SettledCells {
 public:
  // The events before `first_unsettled` are ordered. Those from `first_own` on are all of the accessing warp.
  SettledCells(std::uint32_t first_unsettled, std::uint32_t first_own)
      : first_unsettled_(Words{} + static_cast<std::int32_t>(first_unsettled)),
        last_foreign_(Words{} + static_cast<std::int32_t>(INT32_MAX - (Stamp::kMostEvents - first_own))) {}

  bool read(Cell& cell, Stamp stamp) const {
    if (!is_settled(cell, stamp)) return false;
    cell.reads[0] = stamp;
    return true;
  }

  bool write(Cell& cell, Stamp stamp) const {
    if (!is_settled(cell, stamp)) return false;
    cell.writes = {stamp, {}};
    cell.reads = {};
    return true;
  }

 private:
  using Words [[gnu::vector_size(16)]] = std::int32_t;
  using Bits [[gnu::vector_size(16)]] = std::uint32_t;
  static_assert(offsetof(Cell, plain_write) == sizeof(Words));

  static std::uint32_t bits_of(Stamp stamp) { return load_unaligned<std::uint32_t>(&stamp); }

  static bool are_all_true(Words truths) { return _mm_movemask_epi8(reinterpret_cast<__m128i>(truths)) == 0xffff; }

  bool is_settled(const Cell& cell, Stamp own) const {
    constexpr std::uint32_t kLastEvent = Stamp::kMostEvents - 1;
    const auto stamps = load_unaligned<Bits>(&cell);
    // With its flag, a repeat is too large to pass.
    const auto events = reinterpret_cast<Words>(stamps & bits_of({.event = kLastEvent, .is_repeat = 1}));
    // The lane's own stamps are moved to the top of the range, so that one comparison tests both lane and event.
    const auto ranks = reinterpret_cast<Words>(stamps + (INT32_MAX - bits_of({kLastEvent, own.lane})));
    return are_all_true((events < first_unsettled_) | (ranks > last_foreign_)) && bits_of(cell.plain_write) == 0;
  }

  Words first_unsettled_;
  Words last_foreign_;  // of the ranks
};

// Looks each event up.
struct OrderedCells {
  BarrierOrder order;
  const Event* events;
  Time first_time;  // of events[0]

  bool read(Cell& cell, Stamp stamp) const {
    if (cell.writes[1] || cell.plain_write || !is_behind(cell.writes[0], stamp, true)) return false;
    if (!is_behind(cell.reads[0], stamp, false) && is_behind(cell.reads[1], stamp, false))
      cell.reads[1] = cell.reads[0];
    cell.reads[0] = stamp;
    return true;
  }

  bool write(Cell& cell, Stamp stamp) const {
    if (cell.writes[0].is_repeat || cell.writes[1] || cell.plain_write || !is_behind(cell.writes[0], stamp, true) ||
        !is_behind(cell.reads[0], stamp, false) || !is_behind(cell.reads[1], stamp, false)) {
      return false;
    }
    cell.writes[0] = stamp;
    cell.reads = {};
    return true;
  }

  bool is_behind(Stamp earlier, Stamp own, bool earlier_writes) const {
    if (!earlier) return true;
    const Event& event = events[earlier.event];
    return !event.is_in_flight && order.has_behind(past_of(earlier, event, first_time, earlier_writes), own.lane);
  }
};

}  // namespace warpdiff::checks::race
