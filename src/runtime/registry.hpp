// The program's device code, as nvcc's start-up code registers it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

#include "ptx/tree.hpp"
#include "support/bytes.hpp"

namespace warpdiff::runtime {

class FatBinary {
 public:
  explicit FatBinary(const void* wrapper) : wrapper_(wrapper) {}

  ByteView container() const;

  // The PTX that a GPU of that architecture would compile, parsed on first use. Throws an Error if there is none.
  const ptx::Module& ptx(unsigned architecture) const;

 private:
  const void* wrapper_;
  mutable std::map<unsigned, ptx::Module> modules_;
};

struct Kernel {
  const FatBinary* binary = nullptr;
  std::string name;                             // mangled
  std::optional<int> max_dynamic_shared_bytes;  // from cudaFuncSetAttribute
};

// A __device__ or __constant__ variable that host code can name.
struct Symbol {
  const FatBinary* binary = nullptr;
  std::string name;
  std::size_t size = 0;
};

// What it hands out lives as long as the process.
class Registry {
 public:
  static Registry& instance();

  FatBinary& add_binary(const void* wrapper) { return binaries_.emplace_back(wrapper); }
  void add_kernel(const void* host_function, Kernel kernel);
  void add_symbol(const void* host_variable, const Symbol& symbol) { symbols_.try_emplace(host_variable, symbol); }

  // By the host function, or by the handle that nvcc's launch code gets, which is the Kernel's address.
  Kernel* find_kernel(const void* function_or_handle) const;
  const Symbol* find_symbol(const void* host_variable) const;
  const Symbol* find_symbol(const FatBinary& binary, std::string_view name) const;

 private:
  std::deque<FatBinary> binaries_;
  std::deque<Kernel> kernels_;
  std::unordered_map<const void*, Kernel*> kernel_index_;
  std::unordered_map<const void*, Symbol> symbols_;
};

// The kernel's definition in its module. Throws an Error if it has none.
const ptx::Function& definition_of(const Kernel& kernel, const ptx::Module& module);

}  // namespace warpdiff::runtime
