// Compares one lane's access with the earlier accesses that a cell of the history holds, and then enters it there.
#pragma once

#include <vector>

#include "devices/sim/checks/race/conflict_reporter.hpp"

namespace warpdiff::checks::race {

class CellCheck {
 public:
  // `first_time` is the time of records[0].
  CellCheck(const std::vector<AccessRecord>& records, const Time& first_time, const HappensBefore& order,
            InFlight& in_flight, ProxyFences& fences, ConflictReporter& reporter, Gaps& gaps)
      : records_(records),
        first_time_(first_time),
        order_(order),
        in_flight_(in_flight),
        fences_(fences),
        reporter_(reporter),
        gaps_(gaps) {}

  // `purposes` is indexed by pc.
  void begin_launch(const AccessPurpose* purposes, bool do_barriers_settle_all) {
    purposes_ = purposes;
    do_barriers_settle_all_ = do_barriers_settle_all;
  }

  [[gnu::always_inline]] void check(const LaneAccess& current, ShadowCell& cell) {
    if (current.writes) {
      check_write(current, cell);
    } else {
      check_read(current, cell);
    }
  }

 private:
  using StampPair = std::array<AccessStamp, 2>;

  void check_read(const LaneAccess& current, ShadowCell& cell);
  void check_write(const LaneAccess& current, ShadowCell& cell);
  void remember(const LaneAccess& current, StampPair& stamps, bool are_writes) const;
  void compare_both(const LaneAccess& current, const StampPair& stamps, bool are_writes);
  void note_hidden_accesses(const LaneAccess& current, const StampPair& stamps, bool are_writes);
  Hazard compare(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) {
    return earlier ? compare_with_stamp(current, earlier, earlier_writes) : Hazard::none;
  }
  Hazard compare_with_stamp(const LaneAccess& current, AccessStamp earlier, bool earlier_writes);
  Hazard compare_in_flight(const LaneAccess& current, AccessStamp earlier, bool earlier_writes);
  void note_if_unfenced(const LaneAccess& current, AccessStamp earlier, bool earlier_writes);
  Hazard compare_across_proxies(const LaneAccess& current, AccessStamp write);
  bool may_replace(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) const;
  bool is_ordered_by_barrier(const LaneAccess& current, AccessStamp earlier, bool earlier_writes) const;

  PastAccesses past_of(AccessStamp stamp, bool writes) const {
    return race::past_of(stamp, records_[stamp.record], first_time_, writes);
  }

  const std::vector<AccessRecord>& records_;
  const Time& first_time_;
  const HappensBefore& order_;
  InFlight& in_flight_;
  ProxyFences& fences_;
  ConflictReporter& reporter_;
  Gaps& gaps_;
  const AccessPurpose* purposes_ = nullptr;
  bool do_barriers_settle_all_ = false;  // as in RaceCheck
};

}  // namespace warpdiff::checks::race
