#pragma once

#include "gpu/context.hpp"

namespace warpdiff::batch {

// The kernel that does all cases' small copies and fills in one launch.
class Mover {
 public:
  explicit Mover(gpu::Context& context);

  // Both are device arrays, of Move and of MoveRun.
  void launch(gpu::Address moves, gpu::Address runs, std::size_t run_count);

 private:
  gpu::Context& context_;
  CUfunction function_;
};

// Exposed so that tests can assemble it without a GPU.
const char* mover_ptx();

}  // namespace warpdiff::batch
