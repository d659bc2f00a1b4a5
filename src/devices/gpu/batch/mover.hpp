#pragma once

#include "devices/gpu/batch/staging.hpp"

namespace warpdiff::batch {

// The kernels that do a batch's copies and fills. The driver's own copies would use another engine of the GPU, and
// each change of engine gives other processes a turn. None of these waits.
class Mover {
 public:
  explicit Mover(gpu::Context& context);

  // It also zeroes the outputs on the device.
  void upload(const Staging& inputs, const Staging& outputs);
  void download(const Staging& outputs);

  // All cases' small copies and fills. Both are device arrays, of Move and of MoveRun.
  void launch(Address moves, Address runs, std::size_t run_count);

 private:
  static constexpr unsigned kThreads = 256;

  void transfer(Address to, Address from, std::uint32_t size, Address zeros, std::uint32_t zeros_size);

  gpu::Context& context_;
  CUfunction run_moves_ = nullptr;
  CUfunction transfer_ = nullptr;
};

// Exposed so that tests can assemble it without a GPU.
const char* mover_ptx();

}  // namespace warpdiff::batch
