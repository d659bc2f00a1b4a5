// Reports barrier divergence: threads that should arrive at the same barrier or warp collective, and do not.
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/execute/warp.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks {
namespace {

// __syncthreads requires all threads to execute the same instruction. The barrier.sync of cooperative groups does not.
bool is_aligned(const sim::Op& op) { return op.instruction->opcode == "bar" || op.instruction->has("aligned"); }

unsigned lane_of(const sim::ThreadSite& site) { return site.thread.thread % kWarpSize; }
unsigned warp_of(const sim::ThreadSite& site) { return site.thread.thread / kWarpSize; }

// Two threads that synchronised with each other at different places in the code. That is how the arms of a branch can
// each have a barrier. But if `one` later waits at the place of `other`, and `other` has exited by then, the places are
// not arms: `other` skipped the first of them.
struct Pairing {
  sim::ThreadSite one;
  sim::ThreadSite other;
};

// Adds the pairing in both orders, unless it is there for the same warps.
void add_pairing(std::vector<Pairing>& pairings, const sim::ThreadSite& one, const sim::ThreadSite& other) {
  const auto is_same = [&](const Pairing& known) {
    return known.one.op == one.op && known.other.op == other.op && warp_of(known.one) == warp_of(one) &&
           warp_of(known.other) == warp_of(other);
  };
  if (std::any_of(pairings.begin(), pairings.end(), is_same)) return;
  pairings.push_back({one, other});
  pairings.push_back({other, one});
}

class BarrierCheck : public sim::Observer {
 public:
  explicit BarrierCheck(devices::CaseState& state) : state_(state) {}

  void on_block(unsigned slot, std::uint64_t /*index*/) override {
    if (slot >= blocks_.size()) return;
    blocks_[slot].at_barriers.clear();
    blocks_[slot].at_collectives.clear();
  }

  // Only now is it known that no warp skipped one of these barriers.
  void on_block_end(unsigned slot) override {
    if (slot >= blocks_.size()) return;
    for (const auto& [one, other] : blocks_[slot].at_barriers) {
      report_pair(one, other, "; CUDA forbids that, but current GPUs let whole warps meet at different barriers",
                  /*is_warning=*/true);
    }
  }

  void on_barrier(const sim::BarrierPass& pass) override {
    if (pass.sites.size() > 1) check_places(pass);
    if (!pass.exited) return;
    check_for_skipped_barrier(pass);
    const sim::ThreadSite& first = pass.sites.front();
    if (state_.result.has(Kind::barrier_divergence, first.place(), /*is_warning=*/true)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = first.place(),
                   .message = describe(*first.launch, *pass.exited) +
                              " skipped this barrier and exited; current GPUs let the others through",
                   .is_warning = true});
  }

  void on_cluster_arrival(const sim::Op& /*op*/, sim::Warp& warp) override { check_places_of_lanes(warp); }
  void on_cluster_pass(const sim::Op& /*op*/, sim::Warp& warp) override { check_places_of_lanes(warp); }

  void on_barrier_conflict(const sim::ThreadSite& one, const sim::ThreadSite& other, std::string_view how) override {
    report_pair(one, other, fmt::format(", which {}; on a GPU the kernel fails or hangs", how));
    state_.result.stopped = true;
  }

  void on_collective(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    if (warp.is_in_full_collective()) return;
    if (lanes != sim::kAllLanes) {
      check_for_skipped_collective(op, warp, lanes);
      check_matrix_lanes(op, warp, lanes);
    }
    const sim::LaneMask* masks = warp.values<sim::LaneMask>(op.registers[0]);
    const sim::LaneMask members =
        sim::lanes_where([&](unsigned lane) { return (masks[lane] & sim::kLaneBits[lane]) != 0; });
    if ((lanes & ~members) == 0) return;
    const unsigned lane = std::countr_zero(lanes & ~members);
    const sim::ThreadSite site = warp.site(op, lane);
    if (state_.result.has(Kind::barrier_divergence, site.place())) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = site.place(),
                   .message = fmt::format("{} is lane {}, which its own mask {:#010x} leaves out",
                                          describe(*site.launch, site.thread), lane, masks[lane])});
  }

  void on_joint_collective(sim::Warp& warp, const sim::ThreadSite& one, const sim::ThreadSite& other) override {
    // A __syncwarp that pairs with the wrong one exchanges no values, and the race check sees what it fails to order.
    if (one.op->role != sim::Role::warp_barrier) add_pairing(pairings_of(warp).at_collectives, one, other);
  }

  void on_split_collective(sim::Warp& warp, const sim::ThreadSite& waiting, const sim::ThreadSite& elsewhere) override {
    if (elsewhere.op->flow != sim::Flow::collective) return report_pair(waiting, elsewhere);
    const auto mask_of = [&](const sim::ThreadSite& site) {
      return warp.values<sim::LaneMask>(site.op->registers[0])[lane_of(site)];
    };
    const std::string kind = waiting.op->instruction->spelling();
    const std::string other_kind = elsewhere.op->instruction->spelling();
    std::string why = "; all lanes must execute the same " + kind;
    if (kind != other_kind) {
      why = fmt::format("; a {} does not pair with a {}", kind, other_kind);
    } else if (mask_of(waiting) != mask_of(elsewhere)) {
      why = fmt::format("; the first one's mask {:#010x} names the second, whose mask is {:#010x}", mask_of(waiting),
                        mask_of(elsewhere));
    }
    report_pair(waiting, elsewhere, why);
  }

 private:
  struct BlockPairings {
    std::vector<Pairing> at_barriers;
    std::vector<Pairing> at_collectives;
  };

  BlockPairings& pairings_of(const sim::Warp& warp) {
    if (warp.block_slot() >= blocks_.size()) blocks_.resize(warp.block_slot() + 1);
    return blocks_[warp.block_slot()];
  }

  static bool must_be_same(const sim::ThreadSite& one, const sim::ThreadSite& other) {
    return is_aligned(*one.op) || is_aligned(*other.op);
  }

  void check_places_of_lanes(const sim::Warp& warp) {
    const sim::ThreadSite first = warp.site(warp.lane_groups().front());
    for (const sim::Warp::LaneGroup& group : std::span(warp.lane_groups()).subspan(1)) {
      if (must_be_same(first, warp.site(group))) report_pair(first, warp.site(group));
    }
  }

  void check_places(const sim::BarrierPass& pass) {
    for (const sim::Warp* warp : pass.warps) check_places_of_lanes(*warp);
    // A named barrier is meant for warps at different places.
    if (!pass.is_for_whole_block || pass.barrier != 0) return;
    for (std::size_t index = 1; index < pass.sites.size(); ++index) {
      const sim::ThreadSite& other = pass.sites[index];
      for (const sim::ThreadSite& one : pass.sites.first(index)) {
        if (must_be_same(one, other)) add_pairing(pairings_of(*pass.warps.front()).at_barriers, one, other);
      }
    }
  }

  void check_for_skipped_barrier(const sim::BarrierPass& pass) {
    const auto is_here = [&](const sim::ThreadSite& site) {
      return std::any_of(pass.warps.begin(), pass.warps.end(),
                         [&](const sim::Warp* warp) { return warp->index() == warp_of(site); });
    };
    std::vector<Pairing>& pairings = pairings_of(*pass.warps.front()).at_barriers;
    const bool is_skipped = std::any_of(pairings.begin(), pairings.end(), [&](const Pairing& pairing) {
      return pairing.other.op == pass.sites.front().op && is_here(pairing.one) && !is_here(pairing.other);
    });
    if (!is_skipped) return;
    // The later pairings follow from the first.
    report_pair(pairings.front().one, pairings.front().other);
    pairings.clear();
  }

  void check_for_skipped_collective(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) {
    if (warp.block_slot() >= blocks_.size()) return;
    for (const auto& [one, other] : blocks_[warp.block_slot()].at_collectives) {
      if (other.op != &op || warp_of(one) != warp.index() || !sim::has_lane(lanes, lane_of(one))) continue;
      const sim::LaneMask mask = warp.values<sim::LaneMask>(op.registers[0])[lane_of(one)];
      if (!sim::has_lane(mask & warp.exited(), lane_of(other))) continue;
      report_pair(one, other, "; the two exchange values, and the first thread then reaches the second place alone",
                  /*is_warning=*/true);
    }
  }

  // A matrix instruction spreads its operands over all 32 lanes.
  void check_matrix_lanes(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) {
    const sim::LaneMask missing = warp.exited() | ~warp.launched();
    const std::string_view opcode = op.instruction->opcode;
    if (missing == 0 || (!opcode.ends_with("mma") && !opcode.ends_with("matrix"))) return;
    const sim::ThreadSite site = warp.site(op, std::countr_zero(lanes));
    if (state_.result.has(Kind::barrier_divergence, site.place(), /*is_warning=*/true)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = site.place(),
                   .message = fmt::format("{} executes {} without lane {} of its warp, so the result is undefined",
                                          describe(*site.launch, site.thread), opcode, std::countr_zero(missing)),
                   .is_warning = true});
  }

  void report_pair(const sim::ThreadSite& one, const sim::ThreadSite& other, std::string_view why = {},
                   bool is_warning = false) {
    const Place place = joint_place(one.place(), other.place());
    if (state_.result.has(Kind::barrier_divergence, place)) return;
    if (is_warning && state_.result.has(Kind::barrier_divergence, place, /*is_warning=*/true)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = place,
                   .message = fmt::format("{} waits at {}, but thread {} waits at {}{}",
                                          describe(*one.launch, one.thread), describe_position(one.place()),
                                          other.thread.thread, describe_position(other.place()), why),
                   .is_warning = is_warning});
  }

  devices::CaseState& state_;
  std::vector<BlockPairings> blocks_;  // by slot; most kernels need none
};

}  // namespace

std::unique_ptr<sim::Observer> make_barrier_check(devices::CaseState& state) {
  return std::make_unique<BarrierCheck>(state);
}

}  // namespace warpdiff::checks
