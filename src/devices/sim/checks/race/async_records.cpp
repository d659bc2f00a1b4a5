#include "devices/sim/checks/race/async_records.hpp"

namespace warpdiff::checks::race {

std::uint32_t AsyncRecords::issue_in_group(const sim::Accesses& accesses) {
  const std::uint32_t record = log_.find_or_add(accesses.op, accesses.warp, Lock::none, order_.epoch(accesses.warp));
  in_flight_.issue_in_group(record, accesses.op, accesses.warp, accesses.lanes);
  return record;
}

std::uint32_t AsyncRecords::issue_on_mbarrier(const sim::Accesses& accesses, unsigned lane) {
  if (const std::uint32_t open = in_flight_.open_record(accesses.op, accesses.warp, lane)) return open;
  const std::uint32_t record = log_.add(accesses.op, accesses.warp, Lock::none);
  in_flight_.issue_on_mbarrier(record, accesses, lane);
  return record;
}

void AsyncRecords::order_work(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) {
  const SyncEvent event = add_event(op, warp, lanes);
  if (op.role == sim::Role::proxy_fence) return fences_.add(op, warp, event);
  in_flight_.commit_or_wait(op, warp, event);
}

void AsyncRecords::use_mbarrier(const sim::MbarrierUse& use) {
  if (is_event(use)) return in_flight_.use_mbarrier(use, add_event(use.op, use.warp, use.lanes));
  if (!use.is_wait()) in_flight_.use_mbarrier(use, {});
}

SyncEvent AsyncRecords::add_event(const sim::Op& op, const sim::Warp& warp, sim::LaneMask lanes) {
  log_.add(op, warp, Lock::none);
  order_.begin_epoch(warp);
  return {.block = static_cast<std::uint32_t>(warp.block()),
          .warp = static_cast<std::uint8_t>(warp.index()),
          .lanes = lanes,
          .until = log_.now};
}

}  // namespace warpdiff::checks::race
