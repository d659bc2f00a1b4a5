#include "devices/gpu/batch/pipeline.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::batch {

const std::variant<InstrumentedKernel, std::string>& Pipeline::instrumented(const ptx::Kernel& kernel, bool has_views) {
  Kernels& kernels = has_views ? kernels_with_views_ : kernels_;
  if (const auto known = kernels.find(&kernel); known != kernels.end()) return known->second;
  try {
    InstrumentedKernel made(context_, kernel, max_iterations_, {.has_views = has_views});
    for (const Extent& variable : made.variables()) {
      if (!has_views) variable_bounds_.push_back({variable.begin, variable.begin + variable.size});
      views_.note_variable({.begin = variable.begin, .size = variable.size});
    }
    for (const Extent& constant : made.constants())
      views_.note_variable({.begin = constant.begin, .size = constant.size, .is_constant = true});
    return kernels.emplace(&kernel, std::move(made)).first->second;
  } catch (const Error& failure) {
    const std::string why = fmt::format("the kernel {}: {}", short_function_name(kernel.name), failure.what());
    return kernels.emplace(&kernel, why).first->second;
  }
}

Batch& Pipeline::select(std::size_t index) {
  if (!batches_[index]) batches_[index] = std::make_unique<Batch>(context_);
  current_ = batches_[index].get();
  return *current_;
}

}  // namespace warpdiff::batch
