// Reports barrier divergence: threads that should arrive at the same barrier or warp collective, and do not.
#include <fmt/format.h>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/execute/warp.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks {
namespace {

// __syncthreads requires all threads to execute the same instruction. The barrier.sync of cooperative groups does not.
bool is_aligned(const sim::Op& op) { return op.instruction->opcode == "bar" || op.instruction->has("aligned"); }

bool is_syncwarp(const sim::Op& op) { return op.role == sim::Role::warp_barrier; }

class BarrierCheck : public sim::Observer {
 public:
  explicit BarrierCheck(devices::CaseState& state) : state_(state) {}

  void on_barrier(const sim::BarrierPass& pass) override {
    const sim::ThreadSite& first = pass.sites.front();
    if (pass.is_for_whole_block && pass.barrier == 0) {
      for (const sim::ThreadSite& other : pass.sites.subspan(1)) report_if_aligned(first, other);
    } else if (pass.sites.size() > 1) {
      // Different warps may reach a named barrier at different instructions.
      for (const sim::Warp* warp : pass.warps) check_warp(*warp);
    }
    const std::optional<ThreadIndex>& exited = pass.exited;
    if (!exited || state_.result.has(Kind::barrier_divergence, first.place(), /*is_warning=*/true)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = first.place(),
                   .message = describe(*first.launch, *exited) +
                              " skipped this barrier and exited; current GPUs let the others through",
                   .is_warning = true});
  }

  void on_collective(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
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

  void on_split_collective(const sim::ThreadSite& waiting, const sim::ThreadSite& elsewhere) override {
    // CUDA allows lanes to synchronise through a __syncwarp in each arm of a branch.
    if (!is_syncwarp(*waiting.op) || !is_syncwarp(*elsewhere.op)) report_split(waiting, elsewhere);
  }

 private:
  void check_warp(const sim::Warp& warp) {
    for (const sim::Warp::LaneGroup& group : warp.lane_groups()) {
      if (&group != &warp.lane_groups().front())
        report_if_aligned(warp.site(warp.lane_groups().front()), warp.site(group));
    }
  }

  void report_if_aligned(const sim::ThreadSite& one, const sim::ThreadSite& other) {
    if (is_aligned(*one.op) || is_aligned(*other.op)) report_split(one, other);
  }

  void report_split(const sim::ThreadSite& one, const sim::ThreadSite& other) {
    const Place place = joint_place(one.place(), other.place());
    if (state_.result.has(Kind::barrier_divergence, place)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = place,
                   .message = fmt::format("{} waits at {}, but thread {} waits at {}",
                                          describe(*one.launch, one.thread), describe_position(one.place()),
                                          other.thread.thread, describe_position(other.place()))});
  }

  devices::CaseState& state_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_barrier_check(devices::CaseState& state) {
  return std::make_unique<BarrierCheck>(state);
}

}  // namespace warpdiff::checks
