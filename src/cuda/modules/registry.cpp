#include "cuda/modules/registry.hpp"

namespace warpdiff::cuda_api {

Registry& Registry::instance() {
  static auto* const registry = new Registry;  // never destroyed: static destructors may still call CUDA
  return *registry;
}

Kernel& Registry::add_kernel(const void* host_function, Kernel kernel) {
  Kernel* added = &kernels_.emplace_back(std::move(kernel));
  if (host_function != nullptr) kernel_index_.try_emplace(host_function, added);
  kernel_index_.try_emplace(added, added);
  host_functions_.emplace(added, host_function != nullptr ? host_function : added);
  return *added;
}

void Registry::add_symbol(const void* host_variable, const Symbol& symbol) {
  const auto [entry, is_new] = symbols_.try_emplace(host_variable, symbol);
  if (is_new) symbol.binary->add_symbol(entry->second);
}

void Registry::add_managed(void** host_pointer, const Symbol& symbol) {
  add_symbol(static_cast<const void*>(host_pointer), symbol);
  managed_pointers_.push_back(host_pointer);
}

Kernel* Registry::find_kernel(const void* function_or_handle) const {
  auto& [recent_key, recent_kernel] =
      recent_[reinterpret_cast<std::uintptr_t>(function_or_handle) / 16 % recent_.size()];
  if (recent_key == function_or_handle) return recent_kernel;
  const auto found = kernel_index_.find(function_or_handle);
  if (found == kernel_index_.end()) return nullptr;
  recent_key = function_or_handle;
  return recent_kernel = found->second;
}

void* Registry::function_of(const Kernel& kernel) const {
  return const_cast<void*>(host_functions_.at(&kernel));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
}

const Symbol* Registry::find_symbol(const void* host_variable) const {
  const auto found = symbols_.find(host_variable);
  return found == symbols_.end() ? nullptr : &found->second;
}

}  // namespace warpdiff::cuda_api
