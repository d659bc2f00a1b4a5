#include "runtime/registry.hpp"

#include "ptx/fat_binary.hpp"
#include "ptx/parser.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::runtime {

ByteView FatBinary::container() const { return ptx::container_of(wrapper_); }

const ptx::Module& FatBinary::ptx(unsigned architecture) const {
  if (const auto parsed = modules_.find(architecture); parsed != modules_.end()) return parsed->second;
  if (ptx::is_device_linked(wrapper_)) throw Error("unsupported: device code that was linked with -rdc=true");
  const std::vector<ptx::EmbeddedPtx> entries = ptx::embedded_ptx(container());
  if (entries.empty()) {
    throw Error("the device code has no PTX: compile it with -arch=sm_NN, or add code=compute_NN to -gencode");
  }
  const ptx::EmbeddedPtx* entry = ptx::best_for(entries, architecture);
  if (entry == nullptr) {
    throw Error(
        "the device code has PTX for compute_{}, which a GPU of architecture {} cannot run (on the simulator, "
        "see --sim-arch)",
        entries.front().architecture, architecture);
  }
  return modules_.emplace(architecture, ptx::parse_module(entry->text())).first->second;
}

Registry& Registry::instance() {
  static auto* const registry = new Registry;  // never destroyed: static destructors may still call CUDA
  return *registry;
}

void Registry::add_kernel(const void* host_function, Kernel kernel) {
  Kernel* added = &kernels_.emplace_back(std::move(kernel));
  kernel_index_.try_emplace(host_function, added);
  kernel_index_.try_emplace(added, added);
}

Kernel* Registry::find_kernel(const void* function_or_handle) const {
  const auto found = kernel_index_.find(function_or_handle);
  return found == kernel_index_.end() ? nullptr : found->second;
}

const Symbol* Registry::find_symbol(const void* host_variable) const {
  const auto found = symbols_.find(host_variable);
  return found == symbols_.end() ? nullptr : &found->second;
}

const Symbol* Registry::find_symbol(const FatBinary& binary, std::string_view name) const {
  for (const auto& [host_variable, symbol] : symbols_) {
    if (symbol.binary == &binary && symbol.name == name) return &symbol;
  }
  return nullptr;
}

const ptx::Function& definition_of(const Kernel& kernel, const ptx::Module& module) {
  const ptx::Function* function = module.find_function(kernel.name);
  if (function == nullptr || !function->is_defined) {
    throw Error("the program's PTX has no kernel {}", short_function_name(kernel.name));
  }
  return *function;
}

}  // namespace warpdiff::runtime
