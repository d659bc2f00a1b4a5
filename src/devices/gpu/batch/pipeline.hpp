// Batches that take turns, so that the host records one while the GPU works on another.
#pragma once

#include <memory>
#include <variant>

#include "devices/gpu/batch/batch.hpp"

namespace warpdiff::batch {

class Pipeline {
 public:
  static constexpr std::size_t kDepth = 2;

  Pipeline(gpu::Context& context, std::uint32_t max_iterations)
      : context_(context), max_iterations_(max_iterations), mover_(context) {
    select(0);
  }

  gpu::Context& context() const { return context_; }

  // The kernel's twin, or why it has none.
  const std::variant<FusedKernel, std::string>& fused(const ptx::Kernel& kernel);

  // Of all kernels, since one may hand an address to another.
  std::span<const Bound> variable_bounds() const { return variable_bounds_; }

  // For the bounds of the launch that is being recorded. All cases share it, so that it stays in the cache.
  std::vector<Bound>& scratch_bounds() { return scratch_bounds_; }

  // Makes that batch the one which cases record into.
  Batch& select(std::size_t index);
  Batch& current() const { return *current_; }

  void note_symbol_access() { host_touches_symbols_ = true; }

  // Starts the current batch's work.
  void submit() { current_->submit(mover_, host_touches_symbols_); }

 private:
  gpu::Context& context_;
  std::uint32_t max_iterations_;
  Mover mover_;
  std::array<std::unique_ptr<Batch>, kDepth> batches_;
  Batch* current_ = nullptr;
  std::unordered_map<const ptx::Kernel*, std::variant<FusedKernel, std::string>> kernels_;
  std::vector<Bound> variable_bounds_;
  std::vector<Bound> scratch_bounds_;
  bool host_touches_symbols_ = false;
};

}  // namespace warpdiff::batch
