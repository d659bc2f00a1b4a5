// The program's device code, as nvcc's start-up code registers it.
#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "ptx/device_code.hpp"

namespace warpdiff::cuda_api {

using ptx::FatBinary;
using ptx::Kernel;
using ptx::Symbol;

// There is one for the process, since nvcc's code registers before main and passes no context. The binaries, kernels
// and symbols in it live as long as the process.
class Registry {
 public:
  static Registry& instance();

  FatBinary& add_binary(const void* wrapper) { return binaries_.emplace_back(wrapper); }
  Kernel& add_kernel(const void* host_function, Kernel kernel);  // `host_function` is null for a Library's
  void add_symbol(const void* host_variable, const Symbol& symbol);

  // Host code reaches a __managed__ variable through a pointer, which is null until __cudaInitModule sets it.
  void add_managed(void** host_pointer, const Symbol& symbol);
  const std::vector<void**>& managed_pointers() const { return managed_pointers_; }

  const std::deque<FatBinary>& binaries() const { return binaries_; }
  const std::deque<Kernel>& kernels() const { return kernels_; }

  // By the host function, or by the handle that nvcc's launch code gets, which is the Kernel's address.
  Kernel* find_kernel(const void* function_or_handle) const;
  // The host function, or for a Library's kernel its handle.
  void* function_of(const Kernel& kernel) const;
  const Symbol* find_symbol(const void* host_variable) const;

 private:
  std::deque<FatBinary> binaries_;
  std::deque<Kernel> kernels_;
  std::unordered_map<const void*, Kernel*> kernel_index_;
  mutable std::array<std::pair<const void*, Kernel*>, 16> recent_{};  // of that index, whose lookup needs a division
  std::unordered_map<const Kernel*, const void*> host_functions_;
  std::unordered_map<const void*, Symbol> symbols_;
  std::vector<void**> managed_pointers_;
};

}  // namespace warpdiff::cuda_api
