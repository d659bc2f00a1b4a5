// The simulator's observers: each turns one family of events into findings of the case.
#pragma once

#include "devices/device.hpp"
#include "devices/sim/observer.hpp"

namespace warpdiff::checks {

std::unique_ptr<sim::Observer> make_access_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_barrier_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_cluster_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_definedness_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_gap_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_product_register_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_race_check(devices::CaseState& state);
std::unique_ptr<sim::Observer> make_termination_check(devices::CaseState& state);

// Not a check: it fills CaseState::taint. It must come before the checks that consult that.
std::unique_ptr<sim::Observer> make_taint_tracker(devices::CaseState& state);

// Not a check: it collects the operands of comparisons, which guide the search.
std::unique_ptr<sim::Observer> make_operand_trace(devices::CaseState& state);

// Not a check either: it fills CaseState::footprint, from which races between commands are found.
std::unique_ptr<sim::Observer> make_footprint_recorder(devices::CaseState& state);

// Findings of `disabled` kinds are left out of reports later, so a check that only reports such a kind is not made. A
// check that also stops the case is always made. Otherwise the consequences of the fault would be reported in
// its place.
inline sim::Observers make_all(devices::CaseState& state, const Kinds& disabled = {}) {
  sim::Observers all;
  for (const auto make :
       {make_taint_tracker, make_access_check, make_barrier_check, make_termination_check, make_operand_trace})
    all.push_back(make(state));
  if (!disabled.contains(Kind::out_of_bounds)) {
    all.push_back(make_cluster_check(state));
    all.push_back(make_gap_check(state));
  }
  if (!disabled.contains(Kind::data_race)) {
    all.push_back(make_race_check(state));
    all.push_back(make_product_register_check(state));
    all.push_back(make_footprint_recorder(state));
    state.checks_races = true;
  }
  if (!disabled.contains(Kind::uninitialized_read)) all.push_back(make_definedness_check(state));
  return all;
}

}  // namespace warpdiff::checks
