// Launches that end too early, or never.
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

  void on_endless_loop(const sim::Site& site, std::uint32_t iterations) override {
    state_.report(runtime::endless_loop(site.place(), iterations, *site.launch, site.thread));
  }

 private:
  runtime::CaseState& state_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_termination_check(runtime::CaseState& state) {
  return std::make_unique<TerminationCheck>(state);
}

}  // namespace warpdiff::checks
