#include "gpu/memory_pool.hpp"

#include <bit>

#include "gpu/context.hpp"

namespace warpdiff::gpu {

unsigned MemoryPool::size_class(std::size_t size) { return std::bit_width(size + 2 * kGuardBytes - 1); }

Address MemoryPool::allocate(std::size_t size) {
  const unsigned bits = size_class(size);
  if (bits >= kSlabBits) return allocate_from_driver(size + 2 * kGuardBytes) + kGuardBytes;
  std::vector<Address>& blocks = free_blocks_[bits];
  if (blocks.empty()) {
    const Address slab = allocate_from_driver(std::size_t{1} << kSlabBits);
    for (Address index = Address{1} << (kSlabBits - bits); index-- > 0;) blocks.push_back(slab + (index << bits));
  }
  const Address block = blocks.back();
  blocks.pop_back();
  return block + kGuardBytes;
}

void MemoryPool::release(Address address, std::size_t size) {
  const unsigned bits = size_class(size);
  if (bits < kSlabBits) return free_blocks_[bits].push_back(address - kGuardBytes);
  context_.check(driver().cuMemFree(address - kGuardBytes), "cuMemFree");
}

Address MemoryPool::allocate_from_driver(std::size_t size) const {
  CUdeviceptr address = 0;
  context_.check(driver().cuMemAlloc(&address, size), "cuMemAlloc");
  return address;
}

}  // namespace warpdiff::gpu
