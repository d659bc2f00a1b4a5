#include "devices/gpu/batch/pipeline.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {

const std::variant<InstrumentedKernel, std::string>& Pipeline::instrumented(const ptx::Kernel& kernel) {
  if (const auto known = kernels_.find(&kernel); known != kernels_.end()) return known->second;
  try {
    InstrumentedKernel made(context_, kernel, max_iterations_);
    for (const Extent& variable : made.variables()) {
      variable_bounds_.push_back({variable.begin, variable.begin + variable.size});
    }
    return kernels_.emplace(&kernel, std::move(made)).first->second;
  } catch (const Error& failure) {
    const std::string why = fmt::format("the kernel {}: {}", short_function_name(kernel.name), failure.what());
    return kernels_.emplace(&kernel, why).first->second;
  }
}

Batch& Pipeline::select(std::size_t index) {
  if (!batches_[index]) batches_[index] = std::make_unique<Batch>(context_);
  current_ = batches_[index].get();
  return *current_;
}

}  // namespace warpdiff::batch
