// Two batches that alternate, so that the host records one while the GPU runs the other, and the instrumented kernels
// that both use.
#pragma once

#include <map>
#include <memory>
#include <variant>

#include "devices/gpu/batch/batch.hpp"
#include "devices/gpu/batch/views.hpp"

namespace warpdiff::batch {

class Pipeline {
 public:
  static constexpr std::size_t kDepth = 2;

  Pipeline(gpu::Context& context, std::uint32_t max_iterations)
      : context_(context), max_iterations_(max_iterations), copy_kernels_(context), views_(context) {
    select(0);
  }

  gpu::Context& context() const { return context_; }

  // The instrumented version of the kernel, made on first use, or the reason why the kernel cannot be instrumented.
  const std::variant<InstrumentedKernel, std::string>& instrumented(const ptx::Kernel& kernel, bool has_views);

  // The __device__ variables of all kernels so far, since one kernel may pass a variable's address to another.
  std::span<const Bound> variable_bounds() const { return variable_bounds_; }

  // Space for the bounds of the launch that is being recorded. All cases share it, so that it stays in the CPU's cache.
  std::vector<Bound>& scratch_bounds() { return scratch_bounds_; }
  std::vector<ViewedBound>& scratch_viewed_bounds() { return scratch_viewed_bounds_; }

  ViewStore& views() { return views_; }

  // Makes that batch the current one, which cases record into.
  Batch& select(std::size_t index);
  Batch& current() const { return *current_; }

  // Host code has used a module variable. From now on, __constant__ variables are refreshed before each fused launch.
  void note_variable_use() { host_uses_variables_ = true; }

  // Starts the current batch on the GPU.
  void submit() { current_->submit(copy_kernels_, host_uses_variables_); }

 private:
  using Kernels = std::map<const ptx::Kernel*, std::variant<InstrumentedKernel, std::string>>;

  gpu::Context& context_;
  std::uint32_t max_iterations_;
  CopyKernels copy_kernels_;
  ViewStore views_;
  std::array<std::unique_ptr<Batch>, kDepth> batches_;
  Batch* current_ = nullptr;
  Kernels kernels_;
  Kernels kernels_with_views_;
  std::vector<Bound> variable_bounds_;
  std::vector<Bound> scratch_bounds_;
  std::vector<ViewedBound> scratch_viewed_bounds_;
  bool host_uses_variables_ = false;
};

}  // namespace warpdiff::batch
