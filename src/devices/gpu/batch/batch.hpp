// The work that many cases have recorded, done together: one upload; for each step, one launch for all cases' copies
// and one for each group of like launches; one download. A case's n-th launch belongs to step n.
#pragma once

#include "devices/gpu/batch/fused_kernel.hpp"
#include "devices/gpu/batch/mover.hpp"
#include "devices/gpu/batch/staging.hpp"

namespace warpdiff::batch {

class Batch {
 public:
  // Larger copies are quicker through the driver.
  static constexpr std::size_t kLargestMove = 256 << 10;

  // Where one case has got to in the work that is being recorded. It records without a break, then waits.
  struct Cursor {
    std::size_t step = 0;
    bool has_move_run = false;
  };

  // Where something will be once the work is done. It stays there until the next `submit`.
  using Result = const std::uint8_t*;

  explicit Batch(gpu::Context& context) : context_(context), inputs_(context), outputs_(context) {}

  // Whether one more piece of work fits. Any piece fits an empty batch.
  bool has_room() const {
    return std::max(inputs_.used() + table_bytes_, outputs_.used()) + kLargestPiece <= Staging::kCapacity;
  }

  // Each of these four may have up to kLargestMove bytes.
  void record(Cursor& cursor, const Upload& upload);
  void record(Cursor& cursor, const Copy& copy);
  void record(Cursor& cursor, const Fill& fill);
  // For a Download, whose bytes its case copies out of the result.
  Result record_read(Cursor& cursor, Address from, std::size_t size);

  // `bounds` are ascending, and not empty.
  Result record_launch(Cursor& cursor, const FusedKernel& kernel, const Launch& launch, std::span<const Bound> bounds,
                       std::uint32_t max_iterations);

  // A launch of the untouched cubin, which has the GPU to itself.
  void record_shipped_launch(Cursor& cursor, const ptx::ParameterLayout& parameters, const Launch& launch);

  // Starts the work. Nothing may be recorded before `wait` has returned.
  void submit(Mover& mover, bool refreshes_constants);

  // Throws an Error if the work could not be done.
  void wait();
  bool has_results() const { return has_results_; }

  // The GPU writes results to memory, so none is in the cache, and cases read them in order.
  void prefetch_past(Result result) {
    constexpr std::size_t kAhead = 2048;
    for (prefetched_ = std::max(prefetched_, result); prefetched_ < result + kAhead; prefetched_ += kCacheLine)
      __builtin_prefetch(prefetched_);
  }

 private:
  static constexpr std::size_t kLargestPiece = Staging::kCapacity / 4;

  struct Group {
    const FusedKernel* kernel;
    Launch shape;
    std::vector<Entry> entries;
    std::uint32_t blocks = 0;
    Address table = 0;
  };

  struct ShippedLaunch {
    Launch launch;
    const ptx::ParameterLayout* parameters;
    std::uint8_t* packed;
  };

  struct Step {
    std::vector<Move> moves;
    std::vector<MoveRun> move_runs;
    std::vector<Group> groups;
    std::vector<ShippedLaunch> shipped_launches;
    Address device_moves = 0;
    Address device_move_runs = 0;
  };

  void record_move(Cursor& cursor, const Move& move);
  Step& step_at(const Cursor& cursor);
  Group& group_for(Step& step, const FusedKernel& kernel, const Launch& launch);
  std::size_t add_arguments(const ptx::ParameterLayout& parameters, const Launch& launch);
  void start_work(Mover& mover, bool refreshes_constants);
  void launch(const ShippedLaunch& shipped);
  void clear();

  gpu::Context& context_;
  Staging inputs_;
  Staging outputs_;
  std::vector<Step> steps_;
  std::vector<std::vector<Entry>> spare_entries_;  // for their memory
  std::size_t step_count_ = 0;
  std::size_t table_bytes_ = 0;  // what `submit` will add to the inputs
  gpu::Context::Mark end_of_work_;
  std::string failure_;
  bool has_results_ = false;
  Result prefetched_ = nullptr;
};

}  // namespace warpdiff::batch
