// Atomics on shared memory that cannot race with any access so far, and that synchronise nothing. The next barrier of
// their block usually orders them all, and they are then dropped without ever having been entered into cells. If
// another sort of access or synchronisation comes first, they are checked at that point, as they would have been at
// once.
#pragma once

#include <climits>
#include <vector>

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::race {

// They all belong to one block.
class DeferredAtomics {
 public:
  bool are_of_block_in(unsigned slot) const { return slot_ == slot; }
  bool has_room_for(const sim::Warp& warp) const {
    return entries_.empty() || (are_of_block_in(warp.block_slot()) && entries_.size() < kMaxEntries);
  }

  void add(const sim::Accesses& accesses, std::uint32_t record) {
    slot_ = accesses.warp.block_slot();
    Entry& entry = entries_.emplace_back(accesses, record);
    if (accesses.shape != nullptr) {
      entry.distances = accesses.shape->distances;
    } else {
      sim::for_each_lane(accesses.lanes, [&](unsigned lane) {
        entry.distances[lane] = static_cast<std::uint32_t>(accesses.offsets[lane] - accesses.offsets.origin());
      });
    }
  }

  void drop() {
    entries_.clear();
    slot_ = kNoSlot;
  }

  // Calls `check(accesses, record)` for each, in their order, and drops them.
  template <class Check>
  void take_all(Check check) {
    for (const Entry& entry : entries_) {
      sim::Accesses accesses(*entry.op, *entry.warp);
      accesses.object = {.space = ptx::Space::shared, .block_slot = slot_};
      accesses.lanes = entry.lanes;
      accesses.changed = entry.changed;
      accesses.offsets.use(entry.origin, entry.distances);
      check(accesses, entry.record);
    }
    drop();
  }

 private:
  static constexpr std::size_t kMaxEntries = 1 << 16;
  static constexpr unsigned kNoSlot = UINT_MAX;

  struct Entry {
    Entry(const sim::Accesses& accesses, std::uint32_t of_record)
        : op(&accesses.op),
          warp(&accesses.warp),
          record(of_record),
          lanes(accesses.lanes),
          changed(accesses.changed),
          origin(static_cast<std::uint32_t>(accesses.object.storage_offset + accesses.offsets.origin())) {}

    const sim::Op* op;
    sim::Warp* warp;
    std::uint32_t record;
    sim::LaneMask lanes;
    sim::LaneMask changed;
    std::uint32_t origin;  // in the block's shared memory
    sim::LaneDistances distances;
  };

  std::vector<Entry> entries_;
  unsigned slot_ = kNoSlot;
};

}  // namespace warpdiff::checks::race
