#pragma once

#include "devices/gpu/context.hpp"

namespace warpdiff::batch {

// A buffer of pinned host memory, and one of the same size on the device. Space is handed out from the front, at the
// same offset in both, so that one copy moves all that is in use.
class StagingBuffer {
 public:
  static constexpr std::size_t kFirstCapacity = 16 << 20;
  static constexpr std::size_t kAlignment = 16;

  explicit StagingBuffer(gpu::Context& context);

  std::size_t capacity() const { return capacity_; }
  // Doubles the capacity, up to a limit. The buffer must be empty, and the GPU done with it. The bytes that it held on
  // the host can be read until `free_old_memory`, which must come before the next call.
  void grow();
  void free_old_memory();

  std::size_t used() const { return used_; }
  void clear() { used_ = 0; }

  // Reserves that many bytes, and returns their offset.
  std::size_t reserve(std::size_t size, std::size_t alignment = kAlignment) {
    const std::size_t offset = align_up(used_, alignment);
    used_ = offset + size;
    return offset;
  }

  // Writes the items to the host buffer, and returns the address that they will have on the device.
  template <class T>
  Address add(std::span<const T> items) {
    const std::size_t offset = reserve(items.size_bytes());
    std::copy(items.begin(), items.end(), reinterpret_cast<T*>(host(offset)));
    return device(offset);
  }

  // The same for bytes that only the GPU will read.
  Address add_bytes(ByteView bytes) { return bytes.size() < kUncachedBytes ? add(bytes) : add_uncached(bytes); }

  std::uint8_t* host(std::size_t offset) const { return host_ + offset; }
  Address device(std::size_t offset) const { return device_ + offset; }

 private:
  static constexpr std::size_t kUncachedBytes = 16 << 10;

  void allocate(std::size_t capacity);
  Address add_uncached(ByteView bytes);

  gpu::Context& context_;
  Address device_ = 0;
  std::uint8_t* host_ = nullptr;
  std::size_t used_ = 0;
  std::size_t capacity_ = 0;
  std::size_t largest_capacity_ = 4 * kFirstCapacity;
  std::uint8_t* old_host_ = nullptr;
};

}  // namespace warpdiff::batch
