#include "devices/sim/checks/mbarrier_waits.hpp"

#include <fmt/format.h>

#include <tuple>

#include "devices/sim/checks/locations.hpp"
#include "devices/sim/execute/warp.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"

namespace warpdiff::checks {

void MbarrierWaits::note(const sim::MbarrierUse& use, const devices::CaseState& state) {
  const auto [found, is_new] = mbarriers_.try_emplace(use.identity());
  History& history = found->second;
  if (is_new || use.action == sim::MbarrierUse::kInit)
    history = {.name = describe_location(state, use.object, use.offset)};
  history.now = use.after;
  const sim::Warp& warp = use.warp;
  if (use.is_wait() && use.passes) {
    history.waited = history.ended;
    history.waiters.erase(warp.index());
  } else if (use.is_wait()) {
    Waiter& waiter = history.waiters[warp.index()];
    waiter = {.warp = &warp,
              .site = warp.site(use.op, std::countr_zero(use.lanes)),
              .iteration = warp.iterations(),
              .failures = waiter.failures + 1};
  } else if (use.ends_phase) {
    ++history.ended;
    history.latest_end = &use.op;
    history.expected = history.delivered = {};
  } else if (use.bytes != 0) {
    ByteCount& count = use.bytes > 0 ? history.expected : history.delivered;
    count = {.bytes = count.bytes + std::abs(use.bytes), .latest = &use.op};
  }
}

MbarrierWaits::Fault MbarrierWaits::fault_of(const History& history) {
  if (history.now.pending == 0 && history.now.bytes != 0) return Fault::bytes;
  return history.waited < history.ended ? Fault::unseen_phases : Fault::arrivals;
}

std::string MbarrierWaits::describe_fault(const History& history, const sim::DecodedKernel& kernel) {
  const auto position_of = [&](const sim::Op* op) { return describe_with_callers(kernel.place_of(*op)); };
  const auto describe_count = [&](const ByteCount& count) {
    if (count.latest == nullptr) return std::string("no bytes");
    return fmt::format("{} at {}", count_of(count.bytes, "byte"), position_of(count.latest));
  };
  const std::string wait = fmt::format("it waits for phase {} of the mbarrier {}", history.ended, history.name);
  const Fault fault = fault_of(history);
  if (fault == Fault::bytes) {
    return fmt::format("{}, which expects {}, while copies deliver {}{}", wait, describe_count(history.expected),
                       describe_count(history.delivered),
                       history.now.bytes < 0 ? "; on a GPU the phase may instead end before they are complete" : "");
  }
  std::string text = fmt::format("{}, which lacks {}", wait, count_of(history.now.pending, "arrival"));
  if (fault == Fault::arrivals) return text;
  const std::string unseen = history.waited + 1 == history.ended
                                 ? fmt::format("phase {}", history.waited)
                                 : fmt::format("phases {} to {}", history.waited, history.ended - 1);
  return fmt::format("{}; no wait has seen {} end at {}, and each phase takes {}", text, unseen,
                     position_of(history.latest_end), count_of(history.now.expected, "arrival"));
}

std::optional<MbarrierWaits::Cause> MbarrierWaits::find_cause() const {
  // A delay between two tests may be a loop too, so the latest test need not be in the latest iteration.
  const auto still_waits = [](const Waiter& waiter) {
    const sim::Warp& warp = *waiter.warp;
    return warp.block() == waiter.site.thread.block && warp.exited() != warp.launched() && waiter.failures > 1 &&
           waiter.iteration >= warp.iterations() / 2;
  };
  const auto rank = [](const History& history, const Waiter& waiter) {
    return std::tuple(fault_of(history), waiter.site.thread.block, waiter.site.thread.thread,
                      std::string_view(history.name));
  };
  const History* best = nullptr;
  const Waiter* best_waiter = nullptr;
  for (const auto& [identity, history] : mbarriers_) {
    for (const auto& [warp, waiter] : history.waiters) {
      if (!still_waits(waiter) || (best != nullptr && rank(*best, *best_waiter) < rank(history, waiter))) continue;
      best = &history;
      best_waiter = &waiter;
    }
  }
  if (best == nullptr) return std::nullopt;
  return Cause{.wait = best_waiter->site, .text = describe_fault(*best, *best_waiter->site.kernel)};
}

}  // namespace warpdiff::checks
