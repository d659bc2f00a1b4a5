#include "devices/sim/execute/block.hpp"

#include <utility>

#include "support/random.hpp"

namespace warpdiff::sim {

// Returns how many the launch's blocks have. `warps_` gets that size.
unsigned Block::make_warps() {
  const unsigned count = warps_in_block(state_.launch);
  while (pool_.size() < count) pool_.push_back(std::make_unique<Warp>(state_, slot_, pool_.size()));
  warps_.resize(count);
  return count;
}

void Block::prepare_for_launch() {
  const unsigned count = make_warps();
  for (unsigned warp = 0; warp < count; ++warp) {
    warps_[warp] = pool_[warp].get();
    warps_[warp]->prepare_for_launch(*pool_.front());
  }
}

void Block::start(std::uint64_t index, ClusterBarrier& cluster_barrier) {
  shared_.assign(align_up(state_.kernel.shared.storage_size() + state_.launch.dynamic_shared_bytes, 16), state_.poison);
  cluster_barrier_ = &cluster_barrier;
  const unsigned count = make_warps();
  ResidentBlock& resident = state_.blocks[slot_];
  resident.index = index;
  resident.shared = shared_.data();
  resident.warps = warps_;
  if (!resident.mbarriers.empty()) resident.mbarriers.clear();
  const ThreadPosition position{.state = state_, .block = coordinates(index, state_.launch.grid)};
  special_values_.clear();
  for (const auto& [reg, value_at] : state_.kernel.special_registers[SpecialRegister::kBlock])
    special_values_.push_back(value_at(position));
  const std::uint64_t seed = state_.schedule.warp_seed();
  Random random(seed + index);
  for (unsigned warp = 0; warp < count; ++warp) {
    warps_[warp] = pool_[warp].get();
    warps_[warp]->prepare_for_launch(*pool_.front());
    warps_[warp]->start(index, shared_.data(), special_values_);
    if (seed != 0) std::swap(warps_[warp], warps_[random.up_to(warp)]);
  }
  if (has_used_barriers_) {
    has_used_barriers_ = false;
    for (Barrier& barrier : barriers_) {
      barrier.arrived = 0;
      barrier.waiting.clear();
    }
  }
  waiting_warps_ = 0;
  next_warp_ = 0;
  any_polls_ = false;
  state_.announce_of_threads(&Observer::on_block, slot_, index);
}

// The fast path, for a __syncthreads at which other warps already wait. All that `arrive` checks holds for it then.
inline bool Block::joins_waiting_warps(Warp& warp) {
  Barrier& barrier = barriers_.front();
  const std::vector<Warp::LaneGroup>& groups = warp.lane_groups();
  if (barrier.arrived == 0 || groups.size() != 1) return false;
  const Op& op = state_.kernel.ops[groups.front().pc];
  if (&op != barrier.first.op || op.target != 0 || barrier.first.count != 0) return false;
  barrier.arrived += kWarpSize;
  barrier.waiting.push_back(&warp);
  waiting_warps_ |= 1U << warp.index();
  return true;
}

Block::Status Block::run() {
  for (;;) {
    for (; next_warp_ < warps_.size(); ++next_warp_) {
      Warp& warp = *warps_[next_warp_];
      if (is_waiting(warp)) continue;
      const Warp::Status status = warp.run();
      if (status == Warp::Status::paused) return Status::paused;
      if (status == Warp::Status::at_barrier && !joins_waiting_warps(warp)) arrive(warp);
      any_polls_ |= status == Warp::Status::polling;
    }
    next_warp_ = 0;
    if (state_.stopped) return Status::done;
    if (std::exchange(any_polls_, false)) return Status::polling;
    if (!is_blocked()) continue;
    if (waiting_warps_ == 0) break;
    if (cluster_barrier_->holds_warp_of(slot_)) return Status::waiting;
    pass_barrier_or_deadlock();
  }
  if (has_used_barriers_) state_.announce(&Observer::on_block_end, slot_);
  return Status::done;
}

bool Block::is_blocked() const {
  return std::none_of(warps_.begin(), warps_.end(), [this](const Warp* warp) { return can_run(*warp); });
}

ThreadSite Block::polling_site() const {
  for (const Warp* warp : warps_) {
    for (const Warp::LaneGroup& group : warp->lane_groups()) {
      if (group.state == Warp::LaneGroup::kYielded) return warp->site(group);
    }
  }
  return warps_.front()->site(state_.kernel.ops[state_.kernel.entry], 0);
}

Warp* Block::first_unstuck_warp() const {
  for (Warp* warp : warps_) {
    if (can_run(*warp) && !warp->is_stuck()) return warp;
  }
  return nullptr;
}

void Block::run_ahead() {
  const auto is_idle = [this, changes = state_.changes] { return !state_.stopped && state_.changes == changes; };
  for (Warp* warp = first_unstuck_warp(); warp != nullptr && is_idle(); warp = first_unstuck_warp()) {
    Warp::Status status = warp->run();
    while (status == Warp::Status::polling && is_idle() && !warp->is_stuck()) status = warp->run();
    if (status == Warp::Status::at_barrier) arrive(*warp);
    run();
  }
}

}  // namespace warpdiff::sim
