#pragma once

#include <array>

#include "devices/allocation.hpp"

namespace warpdiff::gpu {

class Context;

// Allocates device, pinned or managed memory without a driver call for each case. Small allocations are blocks, whose
// size is a power of two, cut from slabs that are never returned to the driver. Every allocation has a guard zone on
// both sides.
class MemoryPool {
 public:
  static constexpr std::size_t kGuardBytes = 1024;

  MemoryPool(const Context& context, MemoryKind kind)
      : context_(context), kind_(kind), slab_bits_(kind == MemoryKind::device ? kMostSlabBits : 21) {}

  Address allocate(std::size_t size);
  void release(Address address, std::size_t size);

  // Whether the address lies in memory that the driver has given this pool, in use or not.
  bool owns(Address address) const { return from_driver_.containing(address, 1) != nullptr; }

 private:
  static constexpr unsigned kMostSlabBits = 24;

  static unsigned size_class(std::size_t size);
  Address allocate_from_driver(std::size_t size);

  const Context& context_;
  MemoryKind kind_;
  unsigned slab_bits_;                                           // the logarithm of a slab's size
  std::array<std::vector<Address>, kMostSlabBits> free_blocks_;  // by the logarithm of their size
  ExtentMap<Extent> from_driver_;
};

}  // namespace warpdiff::gpu
