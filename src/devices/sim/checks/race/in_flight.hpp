// The one model of asynchronous work. The accesses of a cp.async, a bulk copy or a wgmma are in flight from their
// issue. They are complete for a thread only once a wait that covers them happens before it: its own wait, or another
// thread's that barriers and flags pass on. A barrier alone completes nothing.
//
// This class follows the commits, waits and mbarriers of a launch. in_flight_report.cpp has its messages.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "devices/case_state.hpp"
#include "devices/sim/checks/race/gaps.hpp"
#include "devices/sim/checks/race/history.hpp"
#include "devices/sim/checks/race/known_orders.hpp"
#include "devices/sim/checks/race/wait_log.hpp"
#include "devices/sim/instructions/mbarrier_state.hpp"

namespace warpdiff::checks::race {

class InFlight {
 public:
  // `first_time` is the time of records[0].
  InFlight(devices::CaseState& state, std::vector<AccessRecord>& records, const Time& first_time, HappensBefore& order,
           Gaps& gaps)
      : state_(state), records_(records), first_time_(first_time), order_(order), gaps_(gaps) {}

  void begin_launch();
  void forget();  // along with the records
  // Reports the copies that still use the shared memory of the block that has ended in this slot.
  void end_block(unsigned slot) {
    if (slot < blocks_.size() && blocks_[slot].is_used) end_used_block(blocks_[slot]);
  }
  void end_all_blocks();

  // The record stands for accesses of these lanes that complete in a group.
  void issue_in_group(std::uint32_t record, const sim::Op& op, const sim::Warp& warp, sim::LaneMask lanes);
  // The record stands for accesses of one lane, whose mbarrier that lane names next. Until then `open_record` returns
  // it for the same op, and otherwise 0.
  void issue_on_mbarrier(std::uint32_t record, const sim::Accesses& accesses, unsigned lane);
  std::uint32_t open_record(const sim::Op& op, const sim::Warp& warp, unsigned lane) const;

  // `event` is the op's own, and later than all accesses so far.
  void commit_or_wait(const sim::Op& op, const sim::Warp& warp, const SyncEvent& event);
  void use_mbarrier(const sim::MbarrierUse& use, const SyncEvent& event);

  // Whether the asynchronous access with which `past` ends is complete for the lane. The second function may miss an
  // order that needs a flag, and is faster. `feeds_flag` is that of the access's AccessPurpose.
  bool is_complete(const PastAccesses& past, bool feeds_flag, const sim::Warp& warp, unsigned lane);
  bool is_complete_by_barrier(const PastAccesses& past, const sim::Warp& warp, unsigned lane);
  // Whether it is a cp.async that a thread of the warp's warpgroup has waited for. A wgmma starts only once all four
  // warps have reached it, and CuTe's tutorial relies on that in place of a barrier.
  bool is_complete_for_warpgroup(const PastAccesses& past, const sim::Warp& warp) const;
  // Whether `test` holds for a lane of a wait that covers the access. It gets that wait as a PastAccesses.
  template <class Test>
  bool any_wait_for(const PastAccesses& past, Test test) const;
  // Whether every wait that covers the later access also covers the earlier one.
  bool completes_no_later(AccessStamp earlier, AccessStamp later) const;

  // Which wait is missing between that asynchronous access and the lane.
  std::string explain(const PastAccesses& past, const sim::Warp& warp, unsigned lane) const;
  // The same for an ordinary access, and an asynchronous one that the warp has issued after it.
  std::string explain_early_start(const PastAccesses& past, const sim::Warp& warp) const;
  // These ops' missing wait has been reported, and so is not reported again at the end of the block.
  void note_race(const sim::Op& one, const sim::Op& other) { raced_.insert({one.instruction, other.instruction}); }

 private:
  static constexpr unsigned kWarpsInGroup = 4;
  static constexpr unsigned kMaxWarps = 32;  // in a block

  // Where the accesses of one record wait.
  struct Flight {
    LogId log = 0;
    std::uint32_t position = 0;
    sim::LaneMask lanes = 0;
    sim::Completion completion = sim::Completion::none;
    const sim::Op* short_count = nullptr;  // an expect_tx that let the phase before this copy's end without it
  };

  // A warp's groups of one sort.
  struct Groups {
    LogId log = 0;
    sim::LaneMask have_committed = 0;
  };

  // A bulk copy that reads the block's shared memory, and that may not have been waited for.
  struct SharedSource {
    Time time;
    sim::ThreadSite site;
  };

  // A wait at an mbarrier that passed although the warp saw no new phase end.
  struct IdleWait {
    const sim::Op* op = nullptr;
    const void* mbarrier = nullptr;
    Time from = 0;
    Time until = 0;  // when the warp next saw a phase end; 0 if it has not
  };

  struct WarpWork {
    std::array<Groups, 3> groups;  // by Completion, from copy_group on
    IdleWait idle_wait;
  };

  struct LatestWait {
    std::uint32_t phases = 0;
    sim::LaneMask lanes = 0;  // that have seen so many phases end
    const sim::Op* op = nullptr;
  };

  struct MbarrierPhases {
    LogId log = 0;
    unsigned block_slot = 0;
    std::string name;
    std::uint32_t ended = 0;
    std::uint32_t waited = 0;     // the most phases that a wait has seen end
    std::uint32_t forgotten = 0;  // the log lacks the waits for so many
    // Bit n says that copies delivered bytes n phases before the current one.
    std::uint32_t with_copies = 0;
    std::optional<sim::ThreadSite> latest_copy;
    std::uint32_t phase_of_latest_copy = 0;
    std::uint32_t phases_with_remote_copies = 0;  // up to the latest to which another block has copied
    const sim::Op* latest_expect = nullptr;
    std::uint32_t phase_of_latest_expect = 0;
    bool tracks_copies = false;            // it has expected bytes, or had a copy or the arrival of one
    std::vector<LatestWait> latest_waits;  // by warp
  };

  struct BlockWork {
    bool is_used = false;
    std::vector<WarpWork> warps;
    std::vector<SharedSource> sources;
    std::vector<const void*> mbarriers;
  };

  struct OpenRecord {
    std::uint32_t record;
    const sim::Op* op;
    unsigned lane;
  };

  static std::size_t index_of(sim::Completion groups) { return static_cast<std::size_t>(groups) - 1; }
  const Flight& flight_of(const PastAccesses& past) const { return flights_[past.until - 1 - first_time_]; }
  Flight& add_flight(std::uint32_t record);
  LogId add_log();
  BlockWork& block_of(const sim::Warp& warp);
  WarpWork& work_of(const sim::Warp& warp);
  const WarpWork* find_work(const sim::Warp& warp, unsigned index) const;
  MbarrierPhases& phases_of(const sim::MbarrierUse& use);

  void wait_for_groups(const sim::Op& op, const Groups& groups, const SyncEvent& event);
  void pass_mbarrier(const sim::MbarrierUse& use, MbarrierPhases& phases, const SyncEvent& event);
  void complete_bytes(const sim::MbarrierUse& use, MbarrierPhases& phases);
  void signal_copies(const sim::MbarrierUse& use, const MbarrierPhases& phases, const SyncEvent& event);
  static const LatestWait* latest_wait_of(const sim::Warp& warp, const MbarrierPhases& phases);
  bool has_seen_phase(const sim::MbarrierUse& use, const MbarrierPhases& phases, std::uint32_t phase);
  void end_used_block(BlockWork& block);
  static PastAccesses past_of(const SharedSource& source);
  bool has_finished_reading(const BlockWork& block, const SharedSource& source);

  // Calls `visit(wait, event)` with each thread's first wait that covers the access, until that returns true. `event`
  // has only the lanes whose wait counts.
  template <class Visit>
  bool any_covering_wait(const PastAccesses& past, Visit visit) const;
  sim::LaneMask& known_lanes(KnownOrders& known, PastAccesses past, const sim::Warp& warp);
  bool follows(const SyncEvent& wait, const sim::Warp& warp, unsigned lane);
  bool is_complete_by_flag(const PastAccesses& past, bool feeds_flag, const sim::Warp& warp, unsigned lane);
  void note_unless_all_warps_waited(const PastAccesses& product, const sim::Warp& warp, unsigned lane);

  // These are in in_flight_report.cpp.
  std::string explain_groups(const PastAccesses& past, const sim::DecodedKernel& kernel, std::string_view before) const;
  std::string explain_mbarrier(const PastAccesses& past, const sim::Warp& warp) const;
  void report_early_arrival(const sim::MbarrierUse& use, const MbarrierPhases& phases);
  void report_unfinished_write(const MbarrierPhases& phases);
  void report_unfinished_read(const SharedSource& source);

  devices::CaseState& state_;
  std::vector<AccessRecord>& records_;
  const Time& first_time_;
  HappensBefore& order_;
  Gaps& gaps_;

  // Of the launch that is running.
  std::vector<Flight> flights_;  // by record
  std::vector<WaitLog> logs_{1};
  std::vector<BlockWork> blocks_;  // by slot
  std::unordered_map<const void*, MbarrierPhases> mbarriers_;
  const sim::Warp* open_warp_ = nullptr;
  std::vector<OpenRecord> open_;
  KnownOrders known_;
  KnownOrders known_from_all_warps_;  // of a warpgroup
  std::set<const ptx::Instruction*> raced_;
};

template <class Visit>
bool InFlight::any_covering_wait(const PastAccesses& past, Visit visit) const {
  const Flight& flight = flight_of(past);
  const bool is_per_lane =
      flight.completion == sim::Completion::copy_group || flight.completion == sim::Completion::bulk_group;
  const auto any_in = [&](LogId log, std::uint32_t position, sim::LaneMask lanes) {
    std::array<sim::LaneMask, kMaxWarps> visited{};
    for (const Wait& wait : entries_after(logs_[log].waits, past.until)) {
      SyncEvent event = wait.event;
      event.lanes &= lanes & ~visited[event.warp];
      if (position >= wait.covers_below || event.lanes == 0 || (!past.only_reads && wait.covers_only_reads())) continue;
      if (visit(wait, event)) return true;
      if (lanes != sim::kAllLanes) break;  // only one thread's waits count
      visited[event.warp] |= event.lanes;
    }
    return false;
  };
  if (any_in(flight.log, flight.position, is_per_lane ? sim::LaneMask{1} << past.lane : sim::kAllLanes)) return true;
  return std::ranges::any_of(entries_after(logs_[flight.log].signals, past.until), [&](const CopySignal& signal) {
    return sim::has_lane(signal.event.lanes, past.lane) && any_in(signal.mbarrier, signal.phase, sim::kAllLanes);
  });
}

template <class Test>
bool InFlight::any_wait_for(const PastAccesses& past, Test test) const {
  return any_covering_wait(past, [&](const Wait&, const SyncEvent& event) {
    for (sim::LaneMask lanes = event.lanes; lanes != 0; lanes &= lanes - 1) {
      if (test(event.of_lane(std::countr_zero(lanes)))) return true;
    }
    return false;
  });
}

}  // namespace warpdiff::checks::race
