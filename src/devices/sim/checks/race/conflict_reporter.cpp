#include "devices/sim/checks/race/conflict_reporter.hpp"

#include <algorithm>
#include <utility>

#include "devices/sim/checks/locations.hpp"
#include "devices/sim/checks/taint/reach.hpp"

namespace warpdiff::checks::race {
namespace {

// The races that library_races.hpp lets through.
bool is_on_purpose(const LaneAccess& current, const AccessRecord& own, const AccessRecord& earlier,
                   const AccessPurpose& earlier_purpose, bool earlier_writes) {
  if (!current.writes) return earlier_purpose.may_rewrite_input && !earlier.has_changed_memory;
  if (!earlier_writes) return current.purpose.may_rewrite_input && current.keeps_value;
  return current.purpose.may_discard && earlier_purpose.may_discard && earlier.block == own.block &&
         earlier.warp == own.warp;
}

// The narrowest scope that includes both blocks.
sim::MemoryScope narrowest_scope(const Launch& launch, std::uint32_t one, std::uint32_t other) {
  if (one == other) return sim::MemoryScope::block;
  const bool share_cluster =
      volume(launch.cluster) > 1 && cluster_of_block(launch, one) == cluster_of_block(launch, other);
  return share_cluster ? sim::MemoryScope::cluster : sim::MemoryScope::device;
}

}  // namespace

[[gnu::noinline]] Hazard ConflictReporter::report_conflict(const LaneAccess& current, const AccessRecord& own,
                                                           const AccessRecord& earlier, const PastAccesses& past) {
  const Hazard hazard = classify(current, own, earlier, past);
  if (hazard != Hazard::none) report(hazard, current, own, earlier, past);
  return hazard;
}

Hazard ConflictReporter::classify(const LaneAccess& current, const AccessRecord& own, const AccessRecord& earlier,
                                  const PastAccesses& past) {
  if (earlier.is_in_flight) {
    const bool repeats_write = own.is_in_flight && current.writes && !past.only_reads && current.keeps_value;
    return repeats_write ? Hazard::same_value : Hazard::in_flight;
  }
  const sim::MemoryScope scope = narrowest_scope(launch_->launch, earlier.block, own.block);
  const bool is_within_block = scope == sim::MemoryScope::block;
  const bool earlier_writes = !past.only_reads;
  const AccessPurpose& earlier_purpose = purposes_[earlier.op];
  if (is_on_purpose(current, own, earlier, earlier_purpose, earlier_writes)) return Hazard::none;
  const Hazard hazard = hazard_of(
      {.earlier = {.purpose = earlier_purpose,
                   .writes = earlier_writes,
                   .has_fenced = order_.has_fenced(earlier.block)},
       .later = {.purpose = current.purpose, .writes = current.writes, .has_fenced = order_.has_fenced(own.block)},
       .scope = scope,
       .keeps_value = current.keeps_value});
  if (hazard == Hazard::none) return hazard;
  if (is_ordered_by_flag(current, earlier, past)) {
    // Both threads need a fence. Had they taken the lock in the other order, nothing would order the one without.
    const Lock weaker = std::min(earlier.lock, own.lock);
    const bool lacks_fence = weaker == Lock::unfenced || (weaker == Lock::fenced_in_block && !is_within_block) ||
                             (weaker == Lock::fenced_in_cluster && scope == sim::MemoryScope::device);
    return lacks_fence ? Hazard::unfenced_lock : Hazard::none;
  }
  if (own.is_in_flight && hazard != Hazard::same_value) return Hazard::early_start;
  if (hazard == Hazard::volatile_data && earlier_writes && !is_within_block && has_polled_flag_after(current, past)) {
    return Hazard::unfenced_handover;
  }
  // A flag that a plain store sets still works, so the data that it hands over is not reported as another race.
  if (hazard == Hazard::plain_flag && !earlier_purpose.is_strong()) {
    order_.acquire_block(current.accesses.warp, current.lane, earlier.block, past.until);
  }
  return hazard;
}

bool ConflictReporter::is_ordered_by_flag(const LaneAccess& current, const AccessRecord& earlier,
                                          const PastAccesses& past) {
  const bool is_shared = current.accesses.object.space == ptx::Space::shared;
  const sim::Warp& warp = current.accesses.warp;
  // Every use of an mbarrier is compared with its initialisation, which takes a search back to the kernel's start.
  sim::LaneMask* known = current.purpose.is_mbarrier ? &known_at_mbarriers_.lanes_after(past, warp) : nullptr;
  if (known != nullptr && sim::has_lane(*known, current.lane)) return true;
  const auto is_ordered = [&] {
    return gaps_.counts_as_ordered(
        order_.is_ordered_by_flag(past, is_shared, purposes_[earlier.op].feeds_flag, warp, current.lane));
  };
  gaps_.now_at(current.accesses.op);
  // A fence.mbarrier_init does promise to order that initialisation.
  if (!order_.holds(is_ordered, current.purpose.is_mbarrier ? kClusterScope : 0)) return false;
  if (known != nullptr) *known |= sim::LaneMask{1} << current.lane;
  return true;
}

// A fence is not enough if the flag was set before the earlier access's thread had arrived at a barrier, or if the
// current thread did not wait for the thread that polled.
bool ConflictReporter::lacks_only_fence(const LaneAccess& current, const PastAccesses& past) const {
  const sim::Warp& warp = current.accesses.warp;
  if (past.block == warp.block() || !has_polled_flag_after(current, past)) return false;
  const FlagUse& write = flag_writes_[past.block];
  const FlagUse& poll = flag_polls_[warp.block_slot()];
  return (past.until <= write.latest_barrier || write.thread == past.warp * kWarpSize + past.lane) &&
         (poll.latest_barrier != order_.latest_barrier(warp) || poll.thread == warp.index() * kWarpSize + current.lane);
}

// Whether the block of the earlier access set a flag after it, and the current block has polled that flag since.
bool ConflictReporter::has_polled_flag_after(const LaneAccess& current, const PastAccesses& past) const {
  if (past.block >= flag_writes_.size()) return false;
  const FlagUse& write = flag_writes_[past.block];
  const FlagUse& poll = flag_polls_[current.accesses.warp.block_slot()];
  return write.location == poll.location && write.time >= past.until && poll.time > write.time;
}

std::string ConflictReporter::explanation_of(Hazard hazard, const LaneAccess& current, const sim::ThreadSite& earlier,
                                             const PastAccesses& past) {
  const sim::Accesses& accesses = current.accesses;
  if (hazard == Hazard::in_flight) return in_flight_.explain(past, accesses.warp, current.lane);
  if (hazard == Hazard::early_start) return in_flight_.explain_early_start(past, accesses.warp);
  if (hazard == Hazard::unfenced_proxy) return std::string(fences_.explain(past, accesses));
  if (hazard == Hazard::race && accesses.object.space == ptx::Space::shared) return std::string(kUnorderedInCluster);
  return std::string(
      explain(hazard, earlier, accesses.warp.site(accesses.op, current.lane), lacks_only_fence(current, past)));
}

void ConflictReporter::report(Hazard hazard, const LaneAccess& current, const AccessRecord& own,
                              const AccessRecord& earlier, const PastAccesses& past) {
  const sim::Accesses& accesses = current.accesses;
  const bool is_shared = accesses.object.space == ptx::Space::shared;
  const bool is_held = is_shared && hazard == Hazard::race && earlier.block == own.block;
  // The advice for a race that is held back depends on the warps in which it shows.
  const unsigned where = is_held && earlier.warp == own.warp ? 1 + own.warp : 0;
  const std::uint64_t key =
      std::uint64_t{earlier.op} << 37 | std::uint64_t{own.op} << 10 | where << 4 | static_cast<unsigned>(hazard);
  if (reported_.contains(key)) return;

  const sim::DecodedKernel& kernel = launch_->kernel;
  const sim::ThreadSite first{.kernel = &kernel,
                              .launch = &launch_->launch,
                              .op = &kernel.ops[earlier.op],
                              .thread = {.block = earlier.block, .thread = earlier.warp * kWarpSize + past.lane}};
  const sim::ThreadSite second = accesses.warp.site(accesses.op, current.lane);
  if (is_shared && current.writes && !past.only_reads && first.place().key == second.place().key)
    shared_races_.note_racing_writers(first.place());
  const bool is_warning = hazard >= Hazard::same_value;
  if (may_taint_cause_race(state_, first, second)) {
    if (!is_warning) state_.result.silence(Kind::data_race);
    return;
  }
  reported_.insert(key);
  if (is_warning && kernel.is_from_library(*first.op) && kernel.is_from_library(accesses.op)) return;
  std::string location = describe_location(state_, accesses.object, accesses.offsets[current.lane]);
  if (is_shared && launch_->has_distributed_memory())
    location += " in " + describe_block(launch_->launch, launch_->blocks[accesses.object.block_slot].index);
  Finding race = describe_race(hazard, first, second, location);
  race.is_in_global_memory = !is_shared;
  if (is_held) return shared_races_.add(std::move(race), first, second);
  add_explanation(race, explanation_of(hazard, current, first, past));
  if (hazard == Hazard::in_flight || hazard == Hazard::early_start) in_flight_.note_race(*first.op, accesses.op);
  state_.report(std::move(race));
}

}  // namespace warpdiff::checks::race
