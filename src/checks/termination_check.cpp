// Launches that end too early, or never.
#include <fmt/format.h>

#include "checks/checks.hpp"
#include "runtime/faults.hpp"

namespace warpdiff::checks {
namespace {

class TerminationCheck : public sim::Observer {
 public:
  explicit TerminationCheck(runtime::CaseState& state) : state_(state) {}

  void on_assertion(const sim::Site& site) override {
    state_.report(runtime::failed_assertion(site.place(), *site.launch, site.thread));
  }

  void on_endless_loop(const sim::Site& site, std::optional<std::uint32_t> iterations) override {
    state_.outcome.is_hang_proven = !iterations;
    state_.report(runtime::endless_loop(site.place(), iterations, *site.launch, site.thread));
  }

  void on_deadlock(const sim::Site& site, unsigned barrier, unsigned arrived, unsigned expected) override {
    Place place = site.place();
    place.key = runtime::kernel_place(*site.launch->kernel).key;
    state_.report({Kind::hang, place,
                   fmt::format("deadlock: {} waits at barrier {} for {} threads, but only {} can come",
                               describe(*site.launch, site.thread), barrier, expected, arrived)});
  }

  void on_illegal_operation(const sim::Site& site, std::string_view what) override {
    state_.report(
        {Kind::cuda_error, site.place(), fmt::format("{}, by {}", what, describe(*site.launch, site.thread))});
    state_.outcome.stopped = true;
  }

 private:
  runtime::CaseState& state_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_termination_check(runtime::CaseState& state) {
  return std::make_unique<TerminationCheck>(state);
}

}  // namespace warpdiff::checks
