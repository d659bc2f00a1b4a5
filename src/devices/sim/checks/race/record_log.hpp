// The records of a launch's accesses, in the order simulated. Each new record advances the time by one.
#pragma once

#include "devices/sim/checks/race/history.hpp"
#include "devices/sim/execute/warp.hpp"

namespace warpdiff::checks::race {

class RecordLog {
 public:
  std::vector<AccessRecord> records;
  Time first_time = 0;  // of records[0]
  Time now = 0;         // of the next record

  // `forget` must follow.
  void begin_launch(const sim::LaunchState& launch) {
    kernel_ = &launch.kernel;
    warps_in_block_ = warps_in_block(launch.launch);
    now = 0;
  }

  void begin_block(unsigned slot) {
    const std::size_t warps = (slot + std::size_t{1}) * warps_in_block_;
    if (recent_.size() < warps) recent_.resize(warps);
  }

  void forget() {
    records.assign(1, {});
    first_of_turn_ = 1;
    first_time = now++;
  }

  // Whether one more op can add a record for each of its lanes.
  bool has_room() const { return records.size() + 2 * kWarpSize <= AccessStamp::kMaxRecords; }

  // The index of the record for an access. A record of the same op serves again if the warp has not synchronised since,
  // which it last did at `epoch`.
  [[gnu::always_inline]] std::uint32_t find_or_add(const sim::Op& op, const sim::Warp& warp, Lock lock, Time epoch) {
    const std::size_t pc = kernel_->index_of(op);
    RecentRecords& of_warp = recent_[std::size_t{warp.block_slot()} * warps_in_block_ + warp.index()];
    std::uint32_t& recent = of_warp[pc % of_warp.size()];
    if (first_time + recent >= epoch && recent != 0 && recent < now - first_time) {
      const AccessRecord& known = records[recent];
      if (known.op == pc && is_by(known, warp) && known.lock == lock) return recent;
    }
    recent = add(op, warp, lock);
    return recent;
  }

  [[gnu::always_inline]] std::uint32_t add(const sim::Op& op, const sim::Warp& warp, Lock lock) {
    const std::uint32_t index = now - first_time;
    if (!is_by(records.back(), warp)) first_of_turn_ = index;
    records.emplace_back() = {.block = static_cast<std::uint32_t>(warp.block()),
                              .op = static_cast<std::uint32_t>(kernel_->index_of(op)),
                              .warp = static_cast<std::uint8_t>(warp.index()),
                              .lock = lock,
                              .is_in_flight = op.ordering.is_async(),
                              .has_changed_memory = false};
    ++now;
    return index;
  }

  std::uint32_t first_after(Time time) const { return time > first_time ? time - first_time : 1; }

  // The records from this one on all belong to the warp. It is kMaxRecords if the last does not.
  std::uint32_t first_of_turn(const sim::Warp& warp) const {
    return is_by(records.back(), warp) ? first_of_turn_ : AccessStamp::kMaxRecords;
  }

 private:
  using RecentRecords = std::array<std::uint32_t, 32>;  // by a hash of the op; they may be out of date

  static bool is_by(const AccessRecord& record, const sim::Warp& warp) {
    return record.block == static_cast<std::uint32_t>(warp.block()) && record.warp == warp.index();
  }

  const sim::DecodedKernel* kernel_ = nullptr;
  unsigned warps_in_block_ = 0;
  std::uint32_t first_of_turn_ = 1;
  std::vector<RecentRecords> recent_;  // for each resident warp
};

}  // namespace warpdiff::checks::race
