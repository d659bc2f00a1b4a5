// What reports say of work in flight: which wait is missing, or why the wait that is there does not cover it.
#include <fmt/format.h>

#include "devices/sim/checks/race/in_flight.hpp"
#include "devices/sim/checks/taint/reach.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks::race {
namespace {

std::string position_of_op(const sim::Warp& warp, const sim::Op& op) {
  return describe_with_callers(warp.state().kernel.place_of(op));
}

std::string describe_site(const sim::ThreadSite& site) {
  return fmt::format("{} at {}", describe(*site.launch, site.thread), describe_with_callers(site.place()));
}

std::string_view prefix_of_groups(sim::Completion groups) {
  if (groups == sim::Completion::wgmma_group) return "wgmma";
  return groups == sim::Completion::bulk_group ? "cp.async.bulk" : "cp.async";
}

}  // namespace

std::string InFlight::explain(const PastAccesses& past, const sim::Warp& warp, unsigned lane) const {
  const sim::Completion completion = flight_of(past).completion;
  const std::string_view work = completion == sim::Completion::wgmma_group ? "wgmma" : "copy";
  std::string text;
  any_covering_wait(past, [&](const Wait& wait, const SyncEvent& event) {
    const ThreadIndex waiter{.block = event.block, .thread = event.warp * kWarpSize + std::countr_zero(event.lanes)};
    text = fmt::format(
        "the {} has not been waited for by thread {}: {} waits for it at {}, but no barrier comes "
        "between that wait and this access",
        work, warp.index() * kWarpSize + lane, describe_thread(warp.state().launch, waiter),
        position_of_op(warp, *wait.op));
    return true;
  });
  if (!text.empty()) return text;
  return fmt::format("the {} has not been waited for: {}", work,
                     completion == sim::Completion::mbarrier
                         ? explain_mbarrier(past, warp)
                         : explain_groups(past, warp.state().kernel, "between them"));
}

// `before` says by when the wait is needed, such as "between them".
std::string InFlight::explain_groups(const PastAccesses& past, const sim::DecodedKernel& kernel,
                                     std::string_view before) const {
  const Flight& flight = flight_of(past);
  const WaitLog& log = logs_[flight.log];
  const std::string_view prefix = prefix_of_groups(flight.completion);
  const sim::LaneMask lanes =
      flight.completion == sim::Completion::wgmma_group ? sim::kAllLanes : sim::LaneMask{1} << past.lane;
  const auto is_committed_before = [&](Time time) {
    return std::ranges::any_of(entries_after(log.commits, past.until), [&](const Commit& commit) {
      return (commit.event.lanes & lanes) != 0 && commit.event.until < time;
    });
  };
  const Wait* latest = nullptr;
  for (const Wait& wait : entries_after(log.waits, past.until)) {
    if ((wait.event.lanes & lanes) != 0) latest = &wait;
  }
  if (latest == nullptr) {
    if (!entries_after(log.signals, past.until).empty()) return "no wait at its mbarrier has seen its phase end";
    if (is_committed_before(UINT32_MAX)) return fmt::format("no {}.wait_group comes {}", prefix, before);
    return fmt::format("no {0}.commit_group and no {0}.wait_group comes {1}", prefix, before);
  }
  const std::string wait =
      fmt::format("the {}.wait_group{} {} at {}", prefix, latest->covers_only_reads() ? ".read" : "", latest->op->mode,
                  describe_with_callers(kernel.place_of(*latest->op)));
  if (latest->covers_below > flight.position) return wait + " waits only until it has read its source";
  if (is_committed_before(latest->event.until)) return wait + " lets it stay in flight";
  return fmt::format("{} leaves it out, since no {}.commit_group came first", wait, prefix);
}

std::string InFlight::explain_mbarrier(const PastAccesses& past, const sim::Warp& warp) const {
  const Flight& flight = flight_of(past);
  const auto found = std::ranges::find_if(mbarriers_, [&](const auto& one) { return one.second.log == flight.log; });
  const MbarrierPhases* phases = found != mbarriers_.end() ? &found->second : nullptr;
  // A kernel may also expect the bytes of a copy after it has issued it.
  const bool was_expected = phases != nullptr && phases->phase_of_latest_expect >= flight.position;
  if (flight.short_count != nullptr && !was_expected) {
    return fmt::format("its mbarrier is told to expect too few bytes at {}, so the phase ends without it",
                       position_of_op(warp, *flight.short_count));
  }
  for (const Wait& wait : entries_after(logs_[flight.log].waits, past.until)) {
    if (wait.uncertain_phases <= flight.position) continue;
    return fmt::format(
        "the wait at {} may pass at the wrong phase of the mbarrier, since its thread has not seen phase "
        "{} end, and so cannot tell phase {} by its parity",
        position_of_op(warp, *wait.op), wait.uncertain_phases - 2, wait.uncertain_phases - 1);
  }
  if (phases == nullptr) return "no wait at its mbarrier comes between them";
  const LatestWait* latest = latest_wait_of(warp, *phases);
  if (latest == nullptr) return fmt::format("no wait at its mbarrier {} comes between them", phases->name);
  return fmt::format(
      "it belongs to phase {} of the mbarrier {}, and the latest wait there, at {}, passed before that phase had ended",
      flight.position, phases->name, position_of_op(warp, *latest->op));
}

// A producer's first wait for a free stage passes at once on purpose, so only a wait for copies is named.
std::string InFlight::explain_early_start(const PastAccesses& past, const sim::Warp& warp) const {
  const WarpWork* work = past.block == warp.block() ? find_work(warp, past.warp) : nullptr;
  if (work != nullptr) {
    const IdleWait& idle = work->idle_wait;
    const auto phases = mbarriers_.find(idle.mbarrier);
    const bool is_for_copies = phases != mbarriers_.end() && phases->second.tracks_copies;
    if (is_for_copies && idle.from <= past.until && (idle.until == 0 || past.until < idle.until)) {
      return fmt::format("the wait at {} passed although no new phase of the mbarrier {} had ended",
                         position_of_op(warp, *idle.op), phases->second.name);
    }
  }
  return "neither waits for the other: the ordinary access needs a wait before it, or a barrier between it and the "
         "start of the asynchronous one";
}

void InFlight::report_early_arrival(const sim::MbarrierUse& use, const MbarrierPhases& phases) {
  const sim::ThreadSite arrival = use.warp.site(use.op, std::countr_zero(use.lanes));
  const sim::ThreadSite& copy = *phases.latest_copy;
  const Place place = labelled(joint_place(copy.place(), arrival.place()), "phase");
  if (state_.result.has(Kind::data_race, place)) return;
  state_.report({.kind = Kind::data_race,
                 .place = place,
                 .message = fmt::format("the arrival at the mbarrier {}, by {}, races with the asynchronous copy by {} "
                                        "at {}; no wait {} seen phase {} end, so the arrival may count in that phase",
                                        phases.name, describe_site(arrival), describe_thread(*copy.launch, copy.thread),
                                        describe_with_callers(copy.place()),
                                        phases.waited < phases.ended ? "has" : "that is ordered before it has",
                                        phases.ended - 1)},
                may_taint_cause_race(state_, copy, arrival));
}

// A block's own copy is only a warning, since CuTe's tutorial prefetches past its last tile like that.
void InFlight::report_unfinished_write(const MbarrierPhases& phases) {
  const sim::ThreadSite& copy = *phases.latest_copy;
  const Place place = labelled(copy.place(), "exit");
  const bool is_warning = phases.phases_with_remote_copies <= phases.waited;
  if (raced_.contains(copy.op->instruction) || state_.result.has(Kind::data_race, place, is_warning)) return;
  state_.report({.kind = Kind::data_race,
                 .place = place,
                 .message = fmt::format("the asynchronous copy by {} may write the shared memory of a block that has "
                                        "exited; no wait at the mbarrier {} has seen its phase {} end",
                                        describe_site(copy), phases.name, phases.phase_of_latest_copy),
                 .is_warning = is_warning},
                may_taint_cause_race(state_, copy, copy));
}

void InFlight::report_unfinished_read(const SharedSource& source) {
  const sim::ThreadSite& copy = source.site;
  const Place place = labelled(copy.place(), "exit");
  if (raced_.contains(copy.op->instruction) || state_.result.has(Kind::data_race, place)) return;
  const bool is_in_group = copy.op->ordering.completion == sim::Completion::bulk_group;
  state_.report({.kind = Kind::data_race,
                 .place = place,
                 .message = fmt::format(
                     "the asynchronous copy by {} may read its block's shared memory after the block has exited; {}",
                     describe_site(copy),
                     is_in_group ? explain_groups(past_of(source), *copy.kernel, "before its thread exits")
                                 : "no barrier comes between the wait at its mbarrier and the exit")},
                may_taint_cause_race(state_, copy, copy));
}

}  // namespace warpdiff::checks::race
