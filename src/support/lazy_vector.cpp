#include "support/lazy_vector.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "support/error.hpp"

namespace warpdiff {

void LazyStorage::grow(std::size_t least_capacity, std::size_t kept) {
  LazyStorage grown;
  const std::size_t doubled = std::max(least_capacity, 2 * capacity_);
  const bool maps = least_capacity > kLeastLazyBytes;
  const std::size_t capacity = maps ? doubled : std::min(doubled, kLeastLazyBytes);
  // Moving the mapping touches no page.
  const bool can_move = is_mapped() && !has_fills_;
  if (void* moved = can_move ? mremap(bytes_, capacity_, capacity, MREMAP_MAYMOVE) : MAP_FAILED; moved != MAP_FAILED) {
    bytes_ = static_cast<std::uint8_t*>(moved);
    capacity_ = capacity;
    return;
  }
  grown.bytes_ = maps ? map_zeros(capacity) : static_cast<std::uint8_t*>(std::malloc(capacity));
  if (grown.bytes_ == nullptr) throw Error("out of host memory for the checks' records of a buffer");
  grown.capacity_ = capacity;
  if (kept != 0) std::memcpy(grown.bytes_, bytes_, kept);
  *this = std::move(grown);
}

void LazyStorage::fill_mapped(std::size_t first, std::size_t size, ByteView period) {
  has_fills_ = true;
  fill_lazily({bytes_ + first, size}, period);
}

void LazyStorage::release() {
  if (is_mapped()) {
    munmap(bytes_, capacity_);
  } else {
    std::free(bytes_);
  }
  bytes_ = nullptr;
  capacity_ = 0;
  has_fills_ = false;
}

}  // namespace warpdiff
