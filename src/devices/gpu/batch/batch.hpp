// The commands of many cases, recorded first and then run on the GPU together.
//
// A batch runs as one upload of all inputs, some rounds, and one download of all outputs. Round n holds each case's
// n-th launch, and the copies and fills that precede it. A round starts with one kernel that does all those copies and
// fills. Then the launches that have the same kernel, block shape and shared memory size run as one fused launch.
#pragma once

#include "devices/gpu/batch/copy_kernels.hpp"
#include "devices/gpu/batch/instrumented_kernel.hpp"
#include "devices/gpu/batch/staging_buffer.hpp"

namespace warpdiff::batch {

class Batch {
 public:
  // The most bytes of a recorded copy or fill. Larger ones are quicker through the driver.
  static constexpr std::size_t kLargestMove = 256 << 10;

  // One case's position in the batch. No other case may record until this one waits for its results.
  struct Cursor {
    std::size_t round = 0;
    bool has_move_run = false;  // the round's last MoveRun is this case's
  };

  // Where downloaded bytes will be once `wait` has returned. They stay there until the next `submit`.
  using Output = const std::uint8_t*;

  explicit Batch(gpu::Context& context) : context_(context), inputs_(context), outputs_(context) {}

  // Whether one more command can be recorded. Any command fits an empty batch.
  bool has_room() const { return has_room_for_inputs() && has_room_for_outputs(); }

  // Each of these four may have up to kLargestMove bytes.
  void record(Cursor& cursor, const Upload& upload);
  void record(Cursor& cursor, const Copy& copy);
  void record(Cursor& cursor, const Fill& fill);
  // For a Download. Its case later copies the bytes out of the Output.
  Output record_read(Cursor& cursor, Address from, std::size_t size);

  // A list of Bound, or of ViewedBound for a kernel with views. It must be in ascending order, and not empty.
  struct Bounds {
    template <class AnyBound>
    explicit Bounds(const std::vector<AnyBound>& list)
        : bytes(reinterpret_cast<const std::uint8_t*>(list.data()), list.size() * sizeof(AnyBound)),
          count(list.size()) {}

    ByteView bytes;
    std::size_t count;
  };

  // The Output is a LaunchResults with its EdgeCounts.
  Output record_launch(Cursor& cursor, const InstrumentedKernel& kernel, const Launch& launch, Bounds bounds,
                       std::uint32_t max_iterations);

  // A launch of the shipped cubin. It is not fused with any other, and has the GPU to itself.
  void record_shipped_launch(Cursor& cursor, const ptx::ParameterLayout& parameters, const Launch& launch);

  // Starts the recorded commands. Nothing may be recorded before `wait` has returned.
  void submit(CopyKernels& copy_kernels, bool refreshes_constants);

  // Throws an Error if the commands could not be run.
  void wait();
  bool has_results() const { return has_results_; }

  // Prefetches the outputs up to a little past this one. The GPU has just written them, so none is in the CPU's cache,
  // and cases read them in order.
  void prefetch_past(Output output) {
    constexpr std::size_t kAhead = 2048;
    for (prefetched_ = std::max(prefetched_, output); prefetched_ < output + kAhead; prefetched_ += kCacheLine)
      __builtin_prefetch(prefetched_);
  }

 private:
  static constexpr std::size_t kLargestRecord =
      StagingBuffer::kFirstCapacity / 4;  // the most that one command adds to a buffer

  struct FusedLaunch {
    const InstrumentedKernel* kernel;
    Launch shape;  // the first of the launches; all have its block and its shared memory size
    std::vector<LaunchEntry> entries;
    std::uint32_t blocks = 0;
    Address table = 0;  // the entries on the device
  };

  struct ShippedLaunch {
    Launch launch;
    const ptx::ParameterLayout* parameters;
    std::uint8_t* packed_arguments;
  };

  struct Round {
    std::vector<Move> moves;
    std::vector<MoveRun> move_runs;
    std::vector<FusedLaunch> fused_launches;
    std::vector<ShippedLaunch> shipped_launches;
    Address device_moves = 0;
    Address device_move_runs = 0;
  };

  bool has_room_for_inputs() const { return inputs_.used() + table_bytes_ + kLargestRecord <= inputs_.capacity(); }
  bool has_room_for_outputs() const { return outputs_.used() + kLargestRecord <= outputs_.capacity(); }
  Move& add_move(Cursor& cursor);
  Round& round_at(const Cursor& cursor);
  void prefetch_for_next_case(const Round& round, const FusedLaunch& fused) const;
  void prefetch_rounds_after(std::size_t round) const;
  FusedLaunch& fused_launch_for(Round& round, const InstrumentedKernel& kernel, const Launch& launch);
  std::size_t add_arguments_and_tensor_shapes(const ptx::ParameterLayout& parameters, const Launch& launch);
  std::size_t add_arguments(const ptx::ParameterLayout& parameters, const Launch& launch);
  void start_work(CopyKernels& copy_kernels, bool refreshes_constants);
  void launch(const ShippedLaunch& shipped);
  void clear();

  gpu::Context& context_;
  StagingBuffer inputs_;
  StagingBuffer outputs_;
  std::vector<Round> rounds_;
  std::vector<std::vector<LaunchEntry>> spare_entries_;  // empty, and kept so that their memory is reused
  std::size_t round_count_ = 0;
  std::size_t table_bytes_ = 0;  // what `submit` will add to the inputs
  gpu::Context::Event end_of_work_;
  std::string failure_;
  bool has_results_ = false;
  bool inputs_should_grow_ = false;
  bool outputs_should_grow_ = false;
  Output prefetched_ = nullptr;
};

}  // namespace warpdiff::batch
