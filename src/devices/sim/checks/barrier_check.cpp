// Threads that should meet and do not.
#include <fmt/format.h>

#include "devices/sim/checks/checks.hpp"
#include "devices/sim/execute/warp.hpp"
#include "results/findings/source_place.hpp"

namespace warpdiff::checks {
namespace {

// __syncthreads promises that all threads execute the same instruction. Cooperative groups' barrier.sync does not.
bool is_aligned(const sim::Op& op) { return op.instruction->opcode == "bar" || op.instruction->has("aligned"); }

bool is_syncwarp(const sim::Op& op) { return op.role == sim::Role::warp_barrier; }

class BarrierCheck : public sim::Observer {
 public:
  explicit BarrierCheck(devices::CaseState& state) : state_(state) {}

  void on_barrier(const sim::Meeting& meeting) override {
    const sim::Site& first = meeting.sites.front();
    if (meeting.is_for_whole_block && meeting.barrier == 0) {
      for (const sim::Site& other : meeting.sites.subspan(1)) report_if_aligned(first, other);
    } else if (meeting.sites.size() > 1) {
      for (const sim::Warp* warp : meeting.warps) check_warp(*warp);  // warps may come to a named barrier anywhere
    }
    const std::optional<ThreadIndex>& exited = meeting.exited;
    if (!exited || state_.result.has(Kind::barrier_divergence, first.place(), /*is_warning=*/true)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = first.place(),
                   .message = describe(*first.launch, *exited) +
                              " skipped this barrier and exited; current GPUs let the others through",
                   .is_warning = true});
  }

  void on_collective(const sim::Op& op, sim::Warp& warp, sim::LaneMask lanes) override {
    const sim::LaneMask* masks = warp.values<sim::LaneMask>(op.rows[0]);
    const sim::LaneMask members =
        sim::lanes_where([&](unsigned lane) { return (masks[lane] & sim::kLaneBits[lane]) != 0; });
    if ((lanes & ~members) == 0) return;
    const unsigned lane = std::countr_zero(lanes & ~members);
    const sim::Site site = warp.site(op, lane);
    if (state_.result.has(Kind::barrier_divergence, site.place())) return;
    state_.report({Kind::barrier_divergence, site.place(),
                   fmt::format("{} is lane {}, which its own mask {:#010x} leaves out",
                               describe(*site.launch, site.thread), lane, masks[lane])});
  }

  void on_split_collective(const sim::Site& waiting, const sim::Site& elsewhere) override {
    // One __syncwarp in each arm of a branch is a documented way to meet.
    if (!is_syncwarp(*waiting.op) || !is_syncwarp(*elsewhere.op)) report_split(waiting, elsewhere);
  }

 private:
  void check_warp(const sim::Warp& warp) {
    for (const sim::Warp::Strand& strand : warp.strands()) {
      if (&strand != &warp.strands().front()) report_if_aligned(warp.site(warp.strands().front()), warp.site(strand));
    }
  }

  void report_if_aligned(const sim::Site& one, const sim::Site& other) {
    if (is_aligned(*one.op) || is_aligned(*other.op)) report_split(one, other);
  }

  void report_split(const sim::Site& one, const sim::Site& other) {
    const Place place = joint_place(one.place(), other.place());
    if (state_.result.has(Kind::barrier_divergence, place)) return;
    state_.report({Kind::barrier_divergence, place,
                   fmt::format("{} waits at {}, but thread {} waits at {}", describe(*one.launch, one.thread),
                               describe_position(one.place()), other.thread.thread, describe_position(other.place()))});
  }

  devices::CaseState& state_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_barrier_check(devices::CaseState& state) {
  return std::make_unique<BarrierCheck>(state);
}

}  // namespace warpdiff::checks
