// Finds the offsets that wrap after 32 bits, in the sample of a huge case's launch.
//
// A wrap alone is no bug, since a hash wraps on purpose. It counts only where the exact value is a valid offset. That
// explains an access that is out of bounds, and a later mismatch or race. In a launch that is too long to wait for
// those, it is a finding itself, provided that it changes the outcome, and that the exact value is valid in every
// thread in which it wraps.
#pragma once

#include <map>

#include "devices/case_state.hpp"
#include "devices/sim/checks/wraps/exact_values.hpp"

namespace warpdiff::checks::wraps {

class WrapCheck {
 public:
  explicit WrapCheck(devices::CaseState& state) : state_(state) {}

  // These are as the events of sim::Observer.
  void begin_sample(const sim::LaunchState& launch);
  void note_step(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes);
  void report();

  // For a lane of the access that is running: what wrapped on the way to its address. Empty if that is not the cause.
  std::string explain(const sim::BadAccess& access);

 private:
  // What one op has done with wrapped values.
  struct Use {
    bool is_refuted = false;         // an exact value was no valid offset
    const sim::Op* cause = nullptr;  // null until a wrap has changed an outcome
    std::string wrap;
    std::string effect;
  };

  void check_access(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes);
  void check_comparison(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes);
  void refute(Use& use);
  void confirm(Use& use, const ExactValue& value, const sim::ThreadSite& site, std::string_view effect);
  std::string describe_wrap(const ExactValue& value, const sim::Op& use) const;
  const Place& place_of_wrap(const sim::Op& cause, const sim::Op& use) const;
  std::string describe_address(Address address) const;
  void update_explanation();

  devices::CaseState& state_;
  const sim::LaunchState* launch_ = nullptr;
  ExactValues values_;
  std::map<const sim::Op*, Use> uses_;
  std::string of_earlier_launches_;  // an explanation

  // The access that is running, if its address has wrapped. It may overwrite the register that held that.
  const sim::Op* wrapped_access_ = nullptr;
  ExactValues::Register addresses_;
};

}  // namespace warpdiff::checks::wraps
