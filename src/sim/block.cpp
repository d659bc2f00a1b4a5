#include "sim/block.hpp"

#include "support/random.hpp"

namespace warpdiff::sim {

void Block::start(std::uint64_t index) {
  shared_.assign(state_.program.shared.storage_size() + state_.launch.dynamic_shared_bytes, state_.poison);
  const auto count = static_cast<unsigned>(align_up(runtime::volume(state_.launch.block), kWarpSize) / kWarpSize);
  while (pool_.size() < count) pool_.push_back(std::make_unique<Warp>(state_));
  warps_.clear();
  Random random(state_.schedule + index);
  for (unsigned warp = 0; warp < count; ++warp) {
    pool_[warp]->start(index, warp, shared_.data());
    warps_.push_back(pool_[warp].get());
    if (state_.schedule != 0) std::swap(warps_.back(), warps_[random.up_to(warp)]);
  }
}

bool Block::run() {
  for (;;) {
    bool any_polls = false;
    bool any_waits = false;
    for (Warp* warp : warps_) {
      const Warp::Status status = warp->run();
      any_polls |= status == Warp::Status::polling;
      any_waits |= status == Warp::Status::at_barrier;
    }
    if (state_.stopped) return true;
    if (any_polls || !any_waits) return !any_polls;
    pass_barrier();
  }
}

Site Block::polling_site() const {
  for (const Warp* warp : warps_) {
    for (const Warp::Strand& strand : warp->strands()) {
      if (strand.state == Warp::Strand::kGaveWay)
        return warp->site(state_.program.ops[strand.pc], std::countr_zero(strand.lanes));
    }
  }
  return warps_.front()->site(state_.program.ops[state_.program.entry], 0);
}

// Threads that have exited do not hold a barrier up (PTX ISA, "exit").
void Block::pass_barrier() {
  waiting_.clear();
  std::optional<runtime::ThreadIndex> exited;
  for (const Warp* warp : warps_) {
    for (const Warp::Strand& strand : warp->strands()) {
      const Op& op = state_.program.ops[strand.pc];
      if (std::none_of(waiting_.begin(), waiting_.end(), [&](const Site& site) { return site.op == &op; })) {
        waiting_.push_back(warp->site(op, std::countr_zero(strand.lanes)));
      }
    }
    if (warp->exited() == 0) continue;
    const runtime::ThreadIndex first = warp->site(state_.program.ops.front(), std::countr_zero(warp->exited())).thread;
    if (!exited || first.thread < exited->thread) exited = first;
  }
  state_.announce(&Observer::on_barrier, waiting_, exited);
  if (std::any_of(waiting_.begin(), waiting_.end(), [](const Site& site) { return site.op->mode != kNoReduction; })) {
    reduce_predicates();
  }
  for (Warp* warp : warps_) warp->pass_barrier();
}

void Block::reduce_predicates() {
  const auto for_each_reduction = [&](auto visit) {
    for (Warp* warp : warps_) {
      for (const Warp::Strand& strand : warp->strands()) {
        const Op& op = state_.program.ops[strand.pc];
        if (op.mode != kNoReduction) visit(*warp, op, strand.lanes);
      }
    }
  };
  unsigned threads = 0;
  unsigned count = 0;
  for_each_reduction([&](Warp& warp, const Op& op, LaneMask lanes) {
    threads += std::popcount(lanes);
    count += std::popcount(lanes & warp.predicate(op.rows[1]));
  });
  for_each_reduction([&](Warp& warp, const Op& op, LaneMask lanes) {
    const bool holds = op.mode == kAllTrue ? count == threads : count != 0;
    warp.broadcast(op.rows[0], lanes, op.mode == kCountTrue ? count : holds ? kAllLanes : 0);
  });
}

}  // namespace warpdiff::sim
