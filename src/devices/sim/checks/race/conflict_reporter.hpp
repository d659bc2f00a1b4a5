// Decides what it means that no barrier orders two accesses to the same bytes, and reports it. A flag may still order
// them. This is the rare path of the race check.
#pragma once

#include <unordered_set>
#include <vector>

#include "devices/device.hpp"
#include "devices/sim/checks/race/happens_before.hpp"
#include "devices/sim/checks/race/hazard.hpp"
#include "devices/sim/checks/race/history.hpp"

namespace warpdiff::checks::race {

// One lane's access, while it is being checked.
struct LaneAccess {
  const sim::Accesses& accesses;
  const AccessPurpose& purpose;
  unsigned lane;
  AccessStamp stamp;
  bool writes;
  bool keeps_value;  // it leaves memory as it was
};

class ConflictReporter {
 public:
  ConflictReporter(devices::CaseState& state, HappensBefore& order) : state_(state), order_(order) {}

  // `purposes` is indexed by pc.
  void begin_launch(const sim::LaunchState& launch, const AccessPurpose* purposes) {
    launch_ = &launch;
    purposes_ = purposes;
    if (!reported_.empty()) reported_.clear();
    flag_writes_.clear();
  }
  void begin_block(unsigned slot) {
    if (flag_polls_.size() <= slot) flag_polls_.resize(slot + 1);
    flag_polls_[slot] = {};
  }

  // The warp has polled or written global memory that may be a flag. These reveal a flag that lacks its fence.
  void note_flag_poll(const sim::Warp& warp, std::uint64_t location, Time time) {
    flag_polls_[warp.block_slot()] = {.location = location, .time = time};
  }
  void note_flag_write(const sim::Warp& warp, std::uint64_t location, Time time) {
    if (flag_writes_.size() <= warp.block()) flag_writes_.resize(warp.block() + 1);
    flag_writes_[warp.block()] = {.location = location, .time = time};
  }

  // `own` is the record of the current access. `earlier` is the record of the other one, with which `past` ends.
  Hazard report_conflict(const LaneAccess& current, const AccessRecord& own, const AccessRecord& earlier,
                         const PastAccesses& past);

 private:
  struct FlagUse {
    std::uint64_t location = 0;
    Time time = 0;
  };

  Hazard classify(const LaneAccess& current, const AccessRecord& own, const AccessRecord& earlier,
                  const PastAccesses& past);
  bool has_polled_flag_after(const LaneAccess& current, const PastAccesses& past) const;
  void report(Hazard hazard, const LaneAccess& current, const AccessRecord& own, const AccessRecord& earlier,
              unsigned earlier_lane);

  devices::CaseState& state_;
  HappensBefore& order_;

  // Of the launch that is running.
  const sim::LaunchState* launch_ = nullptr;
  const AccessPurpose* purposes_ = nullptr;
  std::vector<FlagUse> flag_polls_;             // each block's latest, by its slot
  std::vector<FlagUse> flag_writes_;            // each block's latest, by its index
  std::unordered_set<std::uint64_t> reported_;  // pairs of ops, with their hazard
};

}  // namespace warpdiff::checks::race
