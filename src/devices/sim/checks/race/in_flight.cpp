#include "devices/sim/checks/race/in_flight.hpp"

#include "devices/sim/checks/locations.hpp"

namespace warpdiff::checks::race {

using sim::Completion;
using sim::LaneMask;
using sim::MbarrierUse;

void InFlight::begin_launch() {
  logs_.resize(1);
  blocks_.clear();
  raced_.clear();
  if (!mbarriers_.empty()) mbarriers_.clear();
}

void InFlight::forget() {
  flights_.clear();
  open_.clear();
  known_.clear();
  known_from_all_warps_.clear();
  for (WaitLog& log : logs_) log = {};
  for (BlockWork& block : blocks_) block.sources.clear();
  for (auto& [identity, phases] : mbarriers_) phases.forgotten = phases.ended;
}

InFlight::Flight& InFlight::add_flight(std::uint32_t record) {
  if (flights_.size() <= record) flights_.resize(record + 1);
  return flights_[record];
}

LogId InFlight::add_log() {
  logs_.emplace_back();
  return static_cast<LogId>(logs_.size() - 1);
}

InFlight::BlockWork& InFlight::block_of(const sim::Warp& warp) {
  if (blocks_.size() <= warp.block_slot()) blocks_.resize(warp.block_slot() + 1);
  BlockWork& block = blocks_[warp.block_slot()];
  if (!std::exchange(block.is_used, true)) block.warps.resize(warps_in_block(warp.state().launch));
  return block;
}

InFlight::WarpWork& InFlight::work_of(const sim::Warp& warp) { return block_of(warp).warps[warp.index()]; }

// Of a warp in the same block. Null if that block has done nothing asynchronous.
const InFlight::WarpWork* InFlight::find_work(const sim::Warp& warp, unsigned index) const {
  if (warp.block_slot() >= blocks_.size() || !blocks_[warp.block_slot()].is_used) return nullptr;
  return &blocks_[warp.block_slot()].warps[index];
}

void InFlight::issue_in_group(std::uint32_t record, const sim::Op& op, const sim::Warp& warp, LaneMask lanes) {
  const Completion completion = op.ordering.completion;
  Groups& groups = work_of(warp).groups[index_of(completion)];
  BlockWork& block = block_of(warp);
  if (groups.log == 0) {
    groups.log = add_log();
    const std::size_t first = warp.index() - warp.index() % kWarpsInGroup;
    const std::size_t end = std::min(first + kWarpsInGroup, block.warps.size());
    for (std::size_t index = first; completion == Completion::wgmma_group && index < end; ++index)
      block.warps[index].groups[index_of(completion)].log = groups.log;
  }
  Flight& flight = add_flight(record);
  if (completion == Completion::bulk_group && op.access.kind == ptx::Access::kLoad) {
    sim::for_each_lane(lanes & ~flight.lanes, [&](unsigned lane) {
      // A thread's copies complete in order, so only its latest matters.
      const sim::ThreadSite site = warp.site(op, lane);
      std::erase_if(block.sources, [&](const SharedSource& source) {
        return source.site.thread.thread == site.thread.thread && source.site.op->ordering.completion == completion;
      });
      block.sources.push_back({.time = first_time_ + record, .site = site});
    });
  }
  flight = {
      .log = groups.log, .position = first_time_ + record, .lanes = flight.lanes | lanes, .completion = completion};
}

void InFlight::issue_on_mbarrier(std::uint32_t record, const sim::Accesses& accesses, unsigned lane) {
  const sim::Warp& warp = accesses.warp;
  if (std::exchange(open_warp_, &warp) != &warp) open_.clear();
  open_.push_back({.record = record, .op = &accesses.op, .lane = lane});
  add_flight(record) = {.lanes = LaneMask{1} << lane, .completion = Completion::mbarrier};
  if (accesses.op.access.kind == ptx::Access::kLoad && accesses.object.space == ptx::Space::shared)
    block_of(warp).sources.push_back({.time = first_time_ + record, .site = warp.site(accesses.op, lane)});
}

std::uint32_t InFlight::open_record(const sim::Op& op, const sim::Warp& warp, unsigned lane) const {
  if (open_warp_ != &warp) return 0;
  const auto found =
      std::ranges::find_if(open_, [&](const OpenRecord& open) { return open.op == &op && open.lane == lane; });
  return found != open_.end() ? found->record : 0;
}

void InFlight::commit_or_wait(const sim::Op& op, const sim::Warp& warp, const SyncEvent& event) {
  Groups& groups = work_of(warp).groups[index_of(op.ordering.completion)];
  if (groups.log == 0) return;  // the groups before the first operation are empty
  if (op.role == sim::Role::async_commit) {
    logs_[groups.log].commits.push_back({event});
    groups.have_committed |= event.lanes;
  } else if (op.role == sim::Role::async_wait_all) {
    logs_[groups.log].waits.push_back({.event = event, .op = &op, .covers_below = event.until});
  } else {
    wait_for_groups(op, groups, event);
  }
}

// Each lane counts its own commits.
void InFlight::wait_for_groups(const sim::Op& op, const Groups& groups, const SyncEvent& event) {
  const auto log_wait = [&](LaneMask lanes, Time covers_below) {
    if (lanes == 0) return;
    logs_[groups.log].waits.push_back({.event = event, .op = &op, .covers_below = covers_below});
    logs_[groups.log].waits.back().event.lanes = lanes;
  };
  std::array<std::uint32_t, kWarpSize> newer_groups{};
  LaneMask left = event.lanes & groups.have_committed;
  const std::vector<Commit>& commits = logs_[groups.log].commits;
  for (auto commit = commits.rbegin(); left != 0 && commit != commits.rend(); ++commit) {
    if (commit->event.warp != event.warp) continue;
    LaneMask reached = 0;
    sim::for_each_lane(left & commit->event.lanes,
                       [&](unsigned lane) { reached |= LaneMask{newer_groups[lane]++ == op.mode} << lane; });
    log_wait(reached, commit->event.until);
    left &= ~reached;
  }
  log_wait(left | (event.lanes & ~groups.have_committed), 0);  // only for a report to name
}

InFlight::MbarrierPhases& InFlight::phases_of(const MbarrierUse& use) {
  const auto [found, is_new] = mbarriers_.try_emplace(use.identity());
  MbarrierPhases& phases = found->second;
  if (!is_new && use.action != MbarrierUse::kInit) return phases;
  // Only its own block can initialise an mbarrier.
  if (is_new) block_of(use.warp).mbarriers.push_back(use.identity());
  phases = {
      .log = add_log(), .block_slot = use.object.block_slot, .name = describe_location(state_, use.object, use.offset)};
  return phases;
}

void InFlight::use_mbarrier(const MbarrierUse& use, const SyncEvent& event) {
  MbarrierPhases& phases = phases_of(use);
  if (use.is_wait()) return pass_mbarrier(use, phases, event);
  const bool follows_phase_with_copies = use.arrivals != 0 && (phases.with_copies & 0b10) != 0;
  if (follows_phase_with_copies && !has_seen_phase(use, phases, phases.ended - 1)) report_early_arrival(use, phases);
  phases.tracks_copies |= use.bytes != 0 || use.action == MbarrierUse::kCopyArrival;
  if (use.bytes > 0) {
    phases.latest_expect = &use.op;
    phases.phase_of_latest_expect = phases.ended;
  }
  if (use.action == MbarrierUse::kCopiedBytes) complete_bytes(use, phases);
  if (use.action == MbarrierUse::kCopyArrival) signal_copies(use, phases, event);
  if (!use.ends_phase) return;
  ++phases.ended;
  phases.with_copies <<= 1;
}

void InFlight::complete_bytes(const MbarrierUse& use, MbarrierPhases& phases) {
  const unsigned lane = std::countr_zero(use.lanes);
  const bool is_left_over = phases.waited < phases.ended && phases.phase_of_latest_expect + 1 == phases.ended;
  if (open_warp_ != &use.warp) return;
  std::erase_if(open_, [&](const OpenRecord& open) {
    if (open.lane != lane) return false;
    Flight& flight = flights_[open.record];
    flight.log = phases.log;
    flight.position = phases.ended;
    flight.short_count = is_left_over ? phases.latest_expect : nullptr;
    phases.with_copies |= 1;
    phases.latest_copy = use.warp.site(use.op, lane);
    phases.phase_of_latest_copy = phases.ended;
    if (use.object.block_slot != use.warp.block_slot()) phases.phases_with_remote_copies = phases.ended + 1;
    return true;
  });
}

void InFlight::signal_copies(const MbarrierUse& use, const MbarrierPhases& phases, const SyncEvent& event) {
  const LogId log = work_of(use.warp).groups[index_of(Completion::copy_group)].log;
  if (log == 0) return;
  std::vector<CopySignal>& signals = logs_[log].signals;
  // The lanes of one instruction come one after the other.
  if (!signals.empty() && signals.back().event.until + 1 == event.until && signals.back().mbarrier == phases.log &&
      signals.back().phase == phases.ended) {
    signals.back().event.until = event.until;
    signals.back().event.lanes |= event.lanes;
  } else {
    signals.push_back({.event = event, .mbarrier = phases.log, .phase = phases.ended});
  }
}

// A parity cannot tell phases that are two apart. So if the phase before the latest had copies, and the thread does not
// know that it has ended, then on a GPU the wait may pass while those are still in flight.
void InFlight::pass_mbarrier(const MbarrierUse& use, MbarrierPhases& phases, const SyncEvent& event) {
  if (phases.latest_waits.size() <= use.warp.index()) phases.latest_waits.resize(use.warp.index() + 1);
  LatestWait& latest = phases.latest_waits[use.warp.index()];
  IdleWait& idle = work_of(use.warp).idle_wait;
  latest.op = &use.op;
  if (phases.ended == 0 || (latest.phases == phases.ended && (use.lanes & ~latest.lanes) == 0)) {
    if (idle.op == nullptr || idle.until != 0) idle = {.op = &use.op, .mbarrier = use.identity(), .from = event.until};
    return;
  }
  if (idle.until == 0) idle.until = event.until;
  phases.waited = phases.ended;
  Wait wait{.event = event, .op = &use.op, .covers_below = phases.ended};
  if (use.action == MbarrierUse::kWaitForParity && (phases.with_copies & 0b100) != 0 &&
      !has_seen_phase(use, phases, phases.ended - 2)) {
    wait.covers_below -= 2;
    wait.uncertain_phases = phases.ended;
  } else {
    latest.lanes = use.lanes | (latest.phases == phases.ended ? latest.lanes : 0);
    latest.phases = phases.ended;
  }
  logs_[phases.log].waits.push_back(wait);
}

// Call it within HappensBefore::holds.
bool InFlight::follows(const SyncEvent& wait, const sim::Warp& warp, unsigned lane) {
  return order_.follows_by_barrier(wait, warp, lane) ||
         gaps_.counts_as_ordered(order_.follows_by_flag(wait, /*feeds_flag=*/false, warp, lane));
}

// The lanes of a wait run it together, so it is enough that one of them has seen the phase end.
bool InFlight::has_seen_phase(const MbarrierUse& use, const MbarrierPhases& phases, std::uint32_t phase) {
  const LatestWait* own = latest_wait_of(use.warp, phases);
  if ((own != nullptr && own->phases > phase) || phases.forgotten > phase) return true;
  const std::vector<Wait>& waits = logs_[phases.log].waits;
  const auto precedes_a_lane = [&](const Wait& wait) {
    for (LaneMask lanes = use.lanes; lanes != 0; lanes &= lanes - 1) {
      if (follows(wait.event, use.warp, std::countr_zero(lanes))) return true;
    }
    return false;
  };
  gaps_.now_at(use.op);
  return order_.holds([&] {
    for (auto wait = waits.rbegin(); wait != waits.rend(); ++wait) {
      if (std::max(wait->covers_below, wait->uncertain_phases) <= phase) break;
      if (wait->covers_below > phase && precedes_a_lane(*wait)) return true;
    }
    return false;
  });
}

// Null if the warp has not waited there.
const InFlight::LatestWait* InFlight::latest_wait_of(const sim::Warp& warp, const MbarrierPhases& phases) {
  if (warp.block_slot() != phases.block_slot || warp.index() >= phases.latest_waits.size()) return nullptr;
  const LatestWait& latest = phases.latest_waits[warp.index()];
  return latest.op != nullptr ? &latest : nullptr;
}

LaneMask& InFlight::known_lanes(KnownOrders& known, PastAccesses past, const sim::Warp& warp) {
  if (flight_of(past).completion == Completion::wgmma_group) past.lane = 0;
  return known.lanes_after(past, warp);
}

bool InFlight::is_complete_by_barrier(const PastAccesses& past, const sim::Warp& warp, unsigned lane) {
  LaneMask& known = known_lanes(known_, past, warp);
  if (sim::has_lane(known, lane)) return true;
  const Flight& flight = flight_of(past);
  return any_covering_wait(past, [&](const Wait& wait, const SyncEvent& event) {
    if (!order_.follows_by_barrier(event, warp, lane)) return false;
    const bool is_for_block = event.until <= order_.latest_barrier(warp);
    known |= is_for_block ? sim::kAllLanes : LaneMask{1} << lane;
    if (event.warp == warp.index()) known |= event.lanes;
    // From here on the fast paths can treat the record's copies as ordinary stores to the block's shared memory.
    if (is_for_block && wait.op->ordering.completion == Completion::copy_group && !past.only_reads &&
        (flight.lanes & ~wait.event.lanes) == 0 && !warp.state().has_distributed_memory()) {
      records_[past.until - 1 - first_time_].is_in_flight = false;
    }
    return true;
  });
}

bool InFlight::is_complete_by_flag(const PastAccesses& past, bool feeds_flag, const sim::Warp& warp, unsigned lane) {
  const auto is_passed_on = [&](const Wait&, const SyncEvent& event) {
    return gaps_.counts_as_ordered(order_.follows_by_flag(event, feeds_flag, warp, lane));
  };
  if (!order_.holds([&] { return any_covering_wait(past, is_passed_on); })) return false;
  known_lanes(known_, past, warp) |= LaneMask{1} << lane;
  return true;
}

bool InFlight::is_complete(const PastAccesses& past, bool feeds_flag, const sim::Warp& warp, unsigned lane) {
  if (!is_complete_by_barrier(past, warp, lane) && !is_complete_by_flag(past, feeds_flag, warp, lane)) return false;
  if (flight_of(past).completion == Completion::wgmma_group && !gaps_.is_noted(Gap::warpgroup_order))
    note_unless_all_warps_waited(past, warp, lane);
  return true;
}

// The PTX ISA lets a wait speak only for the products of its own warp. CUTLASS lets it speak for the warpgroup.
void InFlight::note_unless_all_warps_waited(const PastAccesses& product, const sim::Warp& warp, unsigned lane) {
  LaneMask& known = known_lanes(known_from_all_warps_, product, warp);
  if (sim::has_lane(known, lane)) return;
  const auto have_all_waited = [&] {
    unsigned warps = 0;
    return any_covering_wait(product, [&](const Wait&, const SyncEvent& event) {
      return follows(event, warp, lane) && ++warps == kWarpsInGroup;
    });
  };
  if (!order_.holds(have_all_waited)) return gaps_.note(Gap::warpgroup_order);
  known |= LaneMask{1} << lane;
}

bool InFlight::is_complete_for_warpgroup(const PastAccesses& past, const sim::Warp& warp) const {
  return flight_of(past).completion == Completion::copy_group &&
         any_covering_wait(past, [&](const Wait&, const SyncEvent& event) {
           return event.block == static_cast<std::uint32_t>(warp.block()) &&
                  event.warp / kWarpsInGroup == warp.index() / kWarpsInGroup;
         });
}

bool InFlight::completes_no_later(AccessStamp earlier, AccessStamp later) const {
  if (earlier.record == later.record && earlier.lane == later.lane) return true;
  if (!records_[later.record].is_in_flight) return false;
  const Flight& first = flights_[earlier.record];
  const Flight& second = flights_[later.record];
  return first.log == second.log && first.log != 0 && first.position <= second.position &&
         (earlier.lane == later.lane || first.completion == Completion::wgmma_group);
}

void InFlight::end_all_blocks() {
  for (unsigned slot = 0; slot < blocks_.size(); ++slot) end_block(slot);
}

void InFlight::end_used_block(BlockWork& block) {
  for (const void* identity : block.mbarriers) {
    const auto phases = mbarriers_.extract(identity);
    if (phases.mapped().latest_copy && phases.mapped().phase_of_latest_copy >= phases.mapped().waited)
      report_unfinished_write(phases.mapped());
  }
  for (const SharedSource& source : block.sources) {
    if (!has_finished_reading(block, source)) report_unfinished_read(source);
  }
  block = {};
}

PastAccesses InFlight::past_of(const SharedSource& source) {
  const ThreadIndex thread = source.site.thread;
  return {.block = static_cast<std::uint32_t>(thread.block),
          .warp = static_cast<std::uint8_t>(thread.thread / kWarpSize),
          .lane = static_cast<std::uint8_t>(thread.thread % kWarpSize),
          .only_reads = true,
          .until = source.time + 1};
}

// A block ends after all its threads, so it is enough that one of them knows.
bool InFlight::has_finished_reading(const BlockWork& block, const SharedSource& source) {
  const PastAccesses past = past_of(source);
  const auto slot = static_cast<unsigned>(&block - blocks_.data());
  const auto precedes_end = [&](const Wait&, const SyncEvent& event) {
    return event.block == past.block || gaps_.counts_as_ordered(order_.precedes_end_of_block(event, slot));
  };
  gaps_.now_at(*source.site.op);
  return order_.holds([&] { return any_covering_wait(past, precedes_end); });
}

}  // namespace warpdiff::checks::race
