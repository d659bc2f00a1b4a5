// The barriers of a block (PTX ISA, "bar, barrier"). Where the ISA is silent, they behave as an H100's do: threads that
// use one barrier at the same time must give the same thread count and the same reduction, or the kernel fails.
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "devices/sim/execute/block.hpp"

namespace warpdiff::sim {
namespace {

// bar.sync and bar.arrive go together, but each form of bar.red goes only with itself.
bool reduces_alike(const Op& one, const Op& other) {
  return one.mode == other.mode || (one.mode < kCountTrue && other.mode < kCountTrue);
}

std::string threads_of_barrier(unsigned count) {
  return count != 0 ? fmt::format("{} threads", count) : "the whole block";
}

}  // namespace

inline Block::Arrival Block::arrival_of(Warp& warp, const Op& op, unsigned lane) {
  return {.op = &op,
          .lane = lane,
          .number = static_cast<unsigned>(warp.get(op.registers[0], lane)),
          .count = static_cast<unsigned>(warp.get(op.registers[1], lane))};
}

void Block::arrive(Warp& warp) {
  const Op& op = state_.kernel.ops[warp.lane_groups().front().pc];
  for (const Warp::LaneGroup& group : warp.lane_groups()) {
    const Op& of_group = state_.kernel.ops[group.pc];
    if (of_group.role == Role::warpgroup_product) return arrive_at_product(warp, of_group);
  }
  const Arrival arrival = arrival_of(warp, op, std::countr_zero(warp.lane_groups().front().lanes));
  if ((warp.lane_groups().size() > 1 || op.target != 0) && !lanes_agree(warp, arrival)) return;
  if (op.mode == kClusterArrive || op.mode == kClusterWait) return use_cluster_barrier(warp, op);
  if (arrival.number >= kBarriers) return warp.stop_illegal(op, arrival.lane, "a barrier whose number is above 15");
  if (arrival.count % kWarpSize != 0)
    return warp.stop_illegal(op, arrival.lane, "a barrier whose thread count is not a multiple of 32");
  if (op.mode == kOnlyArrive && arrival.count == 0)
    return warp.stop_illegal(op, arrival.lane, "a bar.arrive whose thread count is 0");
  Barrier& barrier = barriers_[arrival.number];
  if (barrier.arrived == 0) {
    barrier.first = arrival;
    barrier.first_warp = &warp;
  } else if (arrival.count != barrier.first.count || !reduces_alike(op, *barrier.first.op)) {
    return stop_at_conflict(*barrier.first_warp, barrier.first, warp, arrival);
  }
  has_used_barriers_ = true;
  barrier.arrived += kWarpSize;
  if (arrival.count != 0) {
    ++state_.changes;
    state_.announce(&Observer::on_arrival, warp, arrival.number);
  }
  if (op.mode == kOnlyArrive) {
    warp.pass_barrier();
  } else {
    barrier.waiting.push_back(&warp);
    waiting_warps_ |= 1U << warp.index();
  }
  if (barrier.arrived == arrival.count) pass(arrival.number);
}

void Block::use_cluster_barrier(Warp& warp, const Op& op) {
  if (op.mode == kClusterArrive) return cluster_barrier_->arrive(warp, op);
  waiting_warps_ |= 1U << warp.index();
  cluster_barrier_->wait(warp);
}

// A warp arrives as a whole, so all its lanes must ask for the same. Ends the launch if they do not.
bool Block::lanes_agree(Warp& warp, const Arrival& first) {
  for (const Warp::LaneGroup& group : warp.lane_groups()) {
    const Op& op = state_.kernel.ops[group.pc];
    for (LaneMask lanes = group.lanes; lanes != 0; lanes &= lanes - 1) {
      const Arrival other = arrival_of(warp, op, std::countr_zero(lanes));
      if (other.number == first.number && other.count == first.count && op.mode == first.op->mode) continue;
      stop_at_conflict(warp, first, warp, other);
      return false;
    }
  }
  return true;
}

void Block::stop_at_conflict(const Warp& warp, const Arrival& arrival, const Warp& other_warp, const Arrival& other) {
  std::string how =
      fmt::format("is a {}, not a {}", other.op->instruction->spelling(), arrival.op->instruction->spelling());
  if (other.number != arrival.number) {
    how = fmt::format("is for barrier {}, not {}, although the threads are in one warp", other.number, arrival.number);
  } else if (other.count != arrival.count) {
    how = fmt::format("counts {} at barrier {}, not {}", threads_of_barrier(other.count), other.number,
                      threads_of_barrier(arrival.count));
  }
  state_.stopped = true;
  state_.announce(&Observer::on_barrier_conflict, warp.site(*arrival.op, arrival.lane),
                  other_warp.site(*other.op, other.lane), how);
}

// Every warp that has not exited waits at a barrier. Only a barrier without a thread count stops waiting for warps that
// have exited (PTX ISA, "exit"). So unless all wait at one such barrier, the block is deadlocked.
void Block::pass_barrier_or_deadlock() {
  const auto is_waited_at = [](const Barrier& barrier) { return !barrier.waiting.empty(); };
  const Barrier& barrier = *std::find_if(barriers_.begin(), barriers_.end(), is_waited_at);
  const unsigned running_threads = std::popcount(waiting_warps_) * kWarpSize;
  if (barrier.first.count == 0 && barrier.arrived == running_threads) return pass(barrier.first.number);
  state_.stopped = true;
  const Warp& stuck = *barrier.waiting.front();
  state_.announce(&Observer::on_deadlock, stuck.site(stuck.lane_groups().front()), barrier.first.number,
                  barrier.arrived, barrier.first.count != 0 ? barrier.first.count : running_threads);
}

void Block::pass(unsigned number) {
  Barrier& barrier = barriers_[number];
  const bool is_for_whole_block = barrier.first.count == 0;
  sites_.clear();
  for (const Warp* warp : barrier.waiting) {
    for (const Warp::LaneGroup& group : warp->lane_groups()) {
      const Op* op = &state_.kernel.ops[group.pc];
      if (!sites_.empty() && sites_.back().op == op) continue;
      if (std::none_of(sites_.begin(), sites_.end(), [&](const ThreadSite& site) { return site.op == op; }))
        sites_.push_back(warp->site(group));
    }
  }
  if (!sites_.empty()) {
    state_.announce_of_threads(&Observer::on_barrier,
                               BarrierPass{.warps = barrier.waiting,
                                           .sites = sites_,
                                           .barrier = number,
                                           .is_for_whole_block = is_for_whole_block,
                                           .exited = is_for_whole_block ? first_exited() : std::nullopt});
  }
  if (barrier.first.op->mode >= kCountTrue) reduce_predicates(barrier);
  for (Warp* warp : barrier.waiting) {
    warp->pass_barrier();
    waiting_warps_ &= ~(1U << warp->index());
  }
  barrier.waiting.clear();
  barrier.arrived = 0;
}

void Block::reduce_predicates(const Barrier& barrier) {
  const auto for_each_reduction = [&](auto visit) {
    for (Warp* warp : barrier.waiting) {
      for (const Warp::LaneGroup& group : warp->lane_groups()) visit(*warp, state_.kernel.ops[group.pc], group.lanes);
    }
  };
  unsigned threads = 0;
  unsigned count = 0;
  for_each_reduction([&](Warp& warp, const Op& op, LaneMask lanes) {
    threads += std::popcount(lanes);
    count += std::popcount(lanes & warp.predicate(op.registers[3]));
  });
  for_each_reduction([&](Warp& warp, const Op& op, LaneMask lanes) {
    const bool holds = op.mode == kAllTrue ? count == threads : count != 0;
    const LaneMask predicate = holds ? kAllLanes : 0;
    warp.broadcast(op.registers[2], lanes, op.mode == kCountTrue ? count : predicate);
  });
}

std::optional<ThreadIndex> Block::first_exited() const {
  for (std::size_t index = 0; index < warps_.size(); ++index) {
    const Warp& warp = *pool_[index];
    if (warp.exited() != 0) return warp.site(state_.kernel.ops.front(), std::countr_zero(warp.exited())).thread;
  }
  return std::nullopt;
}

}  // namespace warpdiff::sim
