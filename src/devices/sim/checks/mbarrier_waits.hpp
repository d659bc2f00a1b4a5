// Says why a launch hangs if one of its threads waits at an mbarrier: the bytes or the arrivals that its phase lacks,
// and the phases that ended unseen. A wrong parity, a wrong count and a missing wait all look alike there, so it names
// none.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "devices/case_state.hpp"
#include "devices/sim/instructions/mbarrier_state.hpp"

namespace warpdiff::checks {

class MbarrierWaits {
 public:
  struct Cause {
    sim::ThreadSite wait;
    std::string text;
  };

  void begin_launch() {
    if (!mbarriers_.empty()) mbarriers_.clear();
  }
  void note(const sim::MbarrierUse& use, const devices::CaseState& state);

  // Of the threads that still wait, the one whose wait is the likeliest cause of the hang.
  std::optional<Cause> find_cause() const;

 private:
  struct Waiter {
    const sim::Warp* warp = nullptr;
    sim::ThreadSite site{};
    std::uint32_t iteration = 0;
    std::uint64_t failures = 0;
  };

  struct ByteCount {
    std::int64_t bytes = 0;
    const sim::Op* latest = nullptr;
  };

  struct History {
    std::string name;
    sim::Mbarrier now{};
    std::uint32_t ended = 0;   // phases
    std::uint32_t waited = 0;  // the most phases that a wait has seen end
    const sim::Op* latest_end = nullptr;
    ByteCount expected;  // in the current phase, as is `delivered`
    ByteCount delivered;
    std::map<unsigned, Waiter> waiters;  // by warp
  };

  // The likeliest cause of a hang comes first. A thread that lacks arrivals may only be waiting for one of the others.
  enum class Fault : std::uint8_t { bytes, unseen_phases, arrivals };

  static Fault fault_of(const History& history);
  static std::string describe_fault(const History& history, const sim::DecodedKernel& kernel);

  std::unordered_map<const void*, History> mbarriers_;
};

}  // namespace warpdiff::checks
