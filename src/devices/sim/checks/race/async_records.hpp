// Gives asynchronous work its records, and tells InFlight and ProxyFences of it. A wait, a commit or a proxy fence gets
// a record too, which gives it a time of its own among the accesses.
#pragma once

#include "devices/sim/checks/race/in_flight.hpp"
#include "devices/sim/checks/race/proxy_fences.hpp"
#include "devices/sim/checks/race/record_log.hpp"

namespace warpdiff::checks::race {

class AsyncRecords {
 public:
  AsyncRecords(RecordLog& log, HappensBefore& order, InFlight& in_flight, ProxyFences& fences)
      : log_(log), order_(order), in_flight_(in_flight), fences_(fences) {}

  // These return the record: for all lanes of an access that completes in a group, or for one lane of an access that
  // completes on an mbarrier.
  std::uint32_t issue_in_group(const sim::Accesses& accesses);
  std::uint32_t issue_on_mbarrier(const sim::Accesses& accesses, unsigned lane);

  // For an op of Observer::on_ordering other than an ordinary fence.
  void order_work(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes);
  void use_mbarrier(const sim::MbarrierUse& use);

 private:
  SyncEvent add_event(const sim::Op& op, const sim::Warp& warp, sim::LaneMask lanes);

  RecordLog& log_;
  HappensBefore& order_;
  InFlight& in_flight_;
  ProxyFences& fences_;
};

// Whether the use gets a record.
inline bool is_event(const sim::MbarrierUse& use) { return use.passes || use.action == sim::MbarrierUse::kCopyArrival; }

}  // namespace warpdiff::checks::race
