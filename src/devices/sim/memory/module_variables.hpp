#pragma once

#include <unordered_map>

#include "devices/sim/memory/memory.hpp"
#include "ptx/tree.hpp"

namespace warpdiff::sim {

// Places .global and .const variables in memory when they are first needed. As on a GPU, they keep their contents from
// one case to the next.
class ModuleVariables {
 public:
  explicit ModuleVariables(GlobalMemory& memory) : memory_(memory) {}

  Address address_of(const ptx::Module& module, const ptx::Variable& variable);

  bool has_any() const { return !initial_.empty(); }
  std::size_t bytes() const { return bytes_; }
  // Whether one of them differs from its initial value.
  bool has_changed() const;

 private:
  std::uint64_t value_of(const ptx::Module& module, const ptx::Initializer& initializer, ptx::Type type);

  GlobalMemory& memory_;
  std::unordered_map<const ptx::Variable*, Address> addresses_;
  std::vector<std::pair<ByteView, std::uint64_t>> initial_;  // the storage of each, and a hash of its initial value
  std::size_t bytes_ = 0;
};

inline Address function_address(const ptx::Module& module, const ptx::Function& function) {
  return kFirstFunction + 16 * (&function - module.functions.data());
}

// A literal as the bits of an integer or a float of that size.
std::uint64_t literal_bits(const ptx::Operand& literal, bool as_float, unsigned size);

}  // namespace warpdiff::sim
