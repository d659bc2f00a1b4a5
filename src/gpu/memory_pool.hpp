#pragma once

#include <array>

#include "runtime/allocations.hpp"

namespace warpdiff::gpu {

using runtime::Address;
class Context;

// Device memory without a driver call for each case. Every allocation has a guard zone on both sides.
class MemoryPool {
 public:
  static constexpr std::size_t kGuardBytes = 1024;

  explicit MemoryPool(const Context& context) : context_(context) {}

  Address allocate(std::size_t size);
  void release(Address address, std::size_t size);

 private:
  static constexpr unsigned kSlabBits = 24;

  static unsigned size_class(std::size_t size);
  Address allocate_from_driver(std::size_t size) const;

  const Context& context_;
  std::array<std::vector<Address>, kSlabBits> free_blocks_;  // by the logarithm of their size
};

}  // namespace warpdiff::gpu
