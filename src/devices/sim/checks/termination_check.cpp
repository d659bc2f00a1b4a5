// Reports launches that end early or never: failed assertions, illegal operations, mbarriers that are not
// initialised, endless loops and deadlocks.
#include <fmt/format.h>

#include "devices/faults.hpp"
#include "devices/sim/checks/checks.hpp"
#include "devices/sim/checks/host_polls.hpp"
#include "devices/sim/checks/locations.hpp"
#include "devices/sim/checks/mbarrier_waits.hpp"
#include "devices/sim/checks/taint/reach.hpp"
#include "results/findings/source_place.hpp"
#include "support/error.hpp"

namespace warpdiff::checks {
namespace {

class TerminationCheck : public sim::Observer {
 public:
  explicit TerminationCheck(devices::CaseState& state) : state_(state) {}

  void on_launch(const sim::LaunchState& launch) override {
    host_polls_.begin_launch(launch);
    mbarrier_waits_.begin_launch();
  }
  void on_mbarrier(const sim::MbarrierUse& use) override {
    if (use.action == sim::MbarrierUse::kUninitialised) return report_uninitialised(use);
    mbarrier_waits_.note(use, state_);
  }
  bool follows_data() const override { return host_polls_.are_possible(); }
  void on_access(const sim::Accesses& accesses) override { host_polls_.note(accesses); }

  void on_assertion(const sim::ThreadSite& site) override {
    state_.report(devices::failed_assertion(site.place(), *site.launch, site.thread),
                  is_steered_by_taint(state_, site));
  }

  void on_endless_loop(const sim::ThreadSite& site, std::optional<std::uint32_t> iterations) override {
    if (const std::optional<sim::ThreadSite> waiting = host_polls_.waiting_thread()) {
      throw Error(
          "unsupported: {} waits for host code to write pinned or managed memory, at {}. The simulator cannot run host "
          "code while a kernel runs",
          describe(*waiting->launch, waiting->thread), describe_position(waiting->place()));
    }
    state_.result.is_hang_proven = !iterations;
    const std::optional<MbarrierWaits::Cause> cause = mbarrier_waits_.find_cause();
    const sim::ThreadSite& shown = cause ? cause->wait : site;
    Finding hang = devices::endless_loop(shown.place(), iterations, *shown.launch, shown.thread);
    if (cause) hang.message += "; " + cause->text;
    state_.report(std::move(hang), state_.taint.launch.decided_progress);
  }

  void on_deadlock(const sim::ThreadSite& site, unsigned barrier, unsigned arrived, unsigned expected) override {
    const Place place = identified_as(site.place(), devices::kernel_place(*site.launch->kernel));
    const std::string where =
        site.op->role == sim::Role::warpgroup_product ? "a wgmma" : fmt::format("barrier {}", barrier);
    state_.report({.kind = Kind::hang,
                   .place = place,
                   .message = fmt::format("deadlock: {} waits at {} for {} threads, but only {} can arrive",
                                          describe(*site.launch, site.thread), where, expected, arrived)},
                  state_.taint.launch.decided_progress);
  }

  void on_cluster_deadlock(const sim::ThreadSite& waiting, const sim::ThreadSite& absent) override {
    const std::string why =
        waiting.op == absent.op && waiting.thread.block == absent.thread.block
            ? "but has not arrived at it"
            : fmt::format("but {} waits at {}, and has not arrived", describe_thread(*absent.launch, absent.thread),
                          describe_position(absent.place()));
    state_.report({.kind = Kind::hang,
                   .place = identified_as(waiting.place(), devices::kernel_place(*waiting.launch->kernel)),
                   .message = fmt::format("deadlock: {} waits at the cluster's barrier, {}",
                                          describe(*waiting.launch, waiting.thread), why)},
                  state_.taint.launch.decided_progress);
  }

  void on_illegal_operation(const sim::ThreadSite& site, std::string_view what) override {
    state_.report({.kind = Kind::cuda_error,
                   .place = site.place(),
                   .message = fmt::format("{}, by {}", what, describe(*site.launch, site.thread))},
                  is_steered_by_taint(state_, site));
    state_.result.stopped = true;
  }

 private:
  void report_uninitialised(const sim::MbarrierUse& use) {
    const sim::ThreadSite site = use.warp.site(use.op, std::countr_zero(use.lanes));
    state_.report({.kind = Kind::uninitialized_read,
                   .place = site.place(),
                   .message = fmt::format("{} uses the mbarrier {}, which is not initialised: its mbarrier.init is "
                                          "missing or has yet to run, or an mbarrier.inval has followed that",
                                          describe(*site.launch, site.thread),
                                          describe_location(state_, use.object, use.offset))},
                  is_steered_by_taint(state_, site));
    state_.result.stopped = true;
  }

  devices::CaseState& state_;
  HostPolls host_polls_;
  MbarrierWaits mbarrier_waits_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_termination_check(devices::CaseState& state) {
  return std::make_unique<TerminationCheck>(state);
}

}  // namespace warpdiff::checks
