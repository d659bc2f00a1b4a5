// The work that many cases have recorded, done together: one upload; for each step, one launch for all cases' copies
// and one for each group of like launches; one download. A case's n-th launch belongs to step n.
#pragma once

#include <memory>
#include <variant>

#include "batch/fused_kernel.hpp"
#include "batch/mover.hpp"
#include "batch/staging.hpp"

namespace warpdiff::batch {

using gpu::Address;

class Batch {
 public:
  // Larger copies are quicker through the driver.
  static constexpr std::size_t kLargestMove = 256 << 10;

  // Where one case has got to in the work that is being recorded. It records without a break, then waits for `flush`.
  struct Cursor {
    std::size_t step = 0;
    bool has_move_run = false;
  };

  Batch(gpu::Context& context, std::uint32_t max_iterations)
      : context_(context), max_iterations_(max_iterations), mover_(context), inputs_(context), outputs_(context) {}

  gpu::Context& context() const { return context_; }

  // The kernel's twin, or why it has none.
  const std::variant<FusedKernel, std::string>& fused(const runtime::Kernel& kernel);

  // Whether one more piece of work fits. Any piece fits an empty batch.
  bool has_room() const;

  void record_write(Cursor& cursor, Address to, ByteView from);
  void record_read(Cursor& cursor, std::span<std::uint8_t> to, Address from);
  void record_move(Cursor& cursor, const Move& move);
  void record_launch(Cursor& cursor, const FusedKernel& kernel, const runtime::Launch& launch,
                     runtime::CaseState& state);

  void note_symbol_access() { host_touches_symbols_ = true; }

  // Does the work, and delivers reads, coverage and findings to their cases.
  void flush();

 private:
  struct Group {
    const FusedKernel* kernel;
    runtime::Launch shape;
    std::vector<Entry> entries;
    std::uint32_t blocks = 0;
    Address table = 0;
  };

  struct Step {
    std::vector<Move> moves;
    std::vector<MoveRun> move_runs;
    std::vector<Group> groups;
    Address device_moves = 0;
    Address device_move_runs = 0;
  };

  struct PendingRead {
    std::span<std::uint8_t> to;
    std::size_t offset;
  };

  struct PendingLaunch {
    const FusedKernel* kernel;
    runtime::Launch launch;
    runtime::CaseState* state;
    std::size_t results_offset;
  };

  Step& step_at(const Cursor& cursor);
  static Group& group_for(Step& step, const FusedKernel& kernel, const runtime::Launch& launch);
  std::span<const Bound> bounds_of(const runtime::CaseState& state);
  void submit();
  void clear();

  gpu::Context& context_;
  std::uint32_t max_iterations_;
  Mover mover_;
  Staging inputs_;
  Staging outputs_;
  std::unordered_map<const runtime::Kernel*, std::variant<FusedKernel, std::string>> kernels_;
  std::vector<Bound> variable_bounds_;  // of all kernels, since one may hand an address to another
  bool host_touches_symbols_ = false;

  std::vector<Step> steps_;
  std::size_t step_count_ = 0;
  std::size_t table_bytes_ = 0;  // what `submit` will add to the inputs
  std::vector<PendingRead> reads_;
  std::vector<PendingLaunch> launches_;
  std::vector<Bound> bounds_;
};

}  // namespace warpdiff::batch
