// The waits that may complete asynchronous operations. Operations that complete in order share one log: a warp's
// cp.async, a warp's bulk copies to global memory, a warpgroup's wgmma, or the copies on one mbarrier.
//
// Each operation has a position in its log, and a wait covers all positions below some limit. For groups the position
// is the time of the access, and for an mbarrier it is the number of the phase.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "devices/sim/checks/race/happens_before.hpp"

namespace warpdiff::checks::race {

using LogId = std::uint32_t;  // 0 is a log without waits

struct Wait {
  SyncEvent event;
  const sim::Op* op;
  std::uint32_t covers_below;
  // If it is not 0, a wait by parity saw this many phases end, but might have passed two phases earlier.
  std::uint32_t uncertain_phases = 0;

  bool covers_only_reads() const { return op->role == sim::Role::async_wait_reads; }
};

// A cp.async.mbarrier.arrive: the lanes' earlier copies are complete once that phase has ended.
struct CopySignal {
  SyncEvent event;
  LogId mbarrier;
  std::uint32_t phase;
};

struct Commit {
  SyncEvent event;
};

struct WaitLog {
  std::vector<Commit> commits;
  std::vector<Wait> waits;
  std::vector<CopySignal> signals;
};

// The entries that came after `time`.
template <class Entry>
std::span<const Entry> entries_after(const std::vector<Entry>& entries, Time time) {
  const auto is_earlier = [&](const Entry& entry) { return entry.event.until <= time; };
  return {std::partition_point(entries.begin(), entries.end(), is_earlier), entries.end()};
}

}  // namespace warpdiff::checks::race
