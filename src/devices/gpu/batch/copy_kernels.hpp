#pragma once

#include "devices/gpu/batch/staging_buffer.hpp"

namespace warpdiff::batch {

// The kernels that do a batch's copies and fills. The driver's own copies would run on the GPU's copy engine, and each
// switch between engines lets the GPU schedule other processes first. No member waits for the GPU.
class CopyKernels {
 public:
  explicit CopyKernels(gpu::Context& context);

  // Copies the inputs to the device, and zeroes the outputs there.
  void upload(const StagingBuffer& inputs, const StagingBuffer& outputs);
  void download(const StagingBuffer& outputs);

  // Does the small copies and fills of many cases. `moves` and `runs` are device arrays of Move and of MoveRun.
  void run_moves(Address moves, Address runs, std::size_t run_count);

 private:
  void transfer(Address to, Address from, std::uint32_t size, Address zeros, std::uint32_t zeros_size);

  gpu::Context& context_;
  CUfunction run_moves_ = nullptr;
  CUfunction transfer_ = nullptr;
};

// The PTX of those kernels. It is public so that tests can assemble it without a GPU.
std::string copy_kernels_ptx();

}  // namespace warpdiff::batch
