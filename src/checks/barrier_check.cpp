// Threads that should meet and do not.
#include <fmt/format.h>

#include "checks/checks.hpp"
#include "findings/source_place.hpp"

namespace warpdiff::checks {
namespace {

// __syncthreads promises that all threads execute the same instruction. Cooperative groups' barrier.sync does not.
bool is_aligned(const sim::Op& op) { return op.instruction->opcode == "bar" || op.instruction->has("aligned"); }

bool is_syncwarp(const sim::Op& op) { return op.instruction->has("warp"); }

class BarrierCheck : public sim::Observer {
 public:
  explicit BarrierCheck(runtime::CaseState& state) : state_(state) {}

  void on_barrier(std::span<const sim::Site> waiting, std::optional<runtime::ThreadIndex> exited) override {
    const sim::Site& first = waiting.front();
    for (const sim::Site& other : waiting.subspan(1)) {
      if (other.op->target != first.op->target || is_aligned(*other.op) || is_aligned(*first.op))
        report_split(first, other);
    }
    if (!exited || state_.outcome.has(Kind::barrier_divergence, first.place(), /*is_warning=*/true)) return;
    state_.report({.kind = Kind::barrier_divergence,
                   .place = first.place(),
                   .message = describe(*first.launch, *exited) +
                              " skipped this barrier and exited; current GPUs let the others through",
                   .is_warning = true});
  }

  void on_split_collective(const sim::Site& waiting, const sim::Site& elsewhere) override {
    // One __syncwarp in each arm of a branch is a documented way to meet.
    if (!is_syncwarp(*waiting.op) || !is_syncwarp(*elsewhere.op)) report_split(waiting, elsewhere);
  }

 private:
  void report_split(const sim::Site& one, const sim::Site& other) {
    const Place place = joint_place(one.place(), other.place());
    if (state_.outcome.has(Kind::barrier_divergence, place)) return;
    state_.report({Kind::barrier_divergence, place,
                   fmt::format("{} waits at {}, but thread {} waits at {}", describe(*one.launch, one.thread),
                               describe_position(one.place()), other.thread.thread, describe_position(other.place()))});
  }

  runtime::CaseState& state_;
};

}  // namespace

std::unique_ptr<sim::Observer> make_barrier_check(runtime::CaseState& state) {
  return std::make_unique<BarrierCheck>(state);
}

}  // namespace warpdiff::checks
