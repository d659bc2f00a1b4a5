#include "devices/gpu/batch/staging_buffer.hpp"

#include <emmintrin.h>

#include <utility>

#include "support/error.hpp"
#include "support/prefetch.hpp"

namespace warpdiff::batch {

StagingBuffer::StagingBuffer(gpu::Context& context) : context_(context) { allocate(kFirstCapacity); }

void StagingBuffer::allocate(std::size_t capacity) {
  const Address device = context_.pool().allocate(capacity);
  void* host = nullptr;
  const CUresult result = context_.driver().cuMemHostAlloc(&host, capacity, CU_MEMHOSTALLOC_DEVICEMAP);
  if (result != CUDA_SUCCESS) context_.pool().release(device, capacity);
  context_.check(result, "cuMemHostAlloc");
  if (capacity_ != 0) context_.pool().release(device_, capacity_);
  old_host_ = std::exchange(host_, static_cast<std::uint8_t*>(host));
  device_ = device;
  capacity_ = capacity;
}

// An ordinary store would first read its line from memory, and push the case's own data out of the cache.
Address StagingBuffer::add_uncached(ByteView bytes) {
  const std::size_t offset = reserve(bytes.size(), kCacheLine);
  std::uint8_t* to = host(offset);
  std::size_t done = 0;
  for (; done + sizeof(__m128i) <= bytes.size(); done += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done), load_unaligned<__m128i>(&bytes[done]));
  std::memcpy(to + done, bytes.data() + done, bytes.size() - done);
  _mm_sfence();
  return device(offset);
}

void StagingBuffer::grow() {
  if (capacity_ >= largest_capacity_) return;
  try {
    allocate(2 * capacity_);
  } catch (const Error&) {
    largest_capacity_ = capacity_;  // memory is short, and smaller batches are only slower
  }
}

void StagingBuffer::free_old_memory() {
  if (old_host_ != nullptr)
    context_.check(context_.driver().cuMemFreeHost(std::exchange(old_host_, nullptr)), "cuMemFreeHost");
}

}  // namespace warpdiff::batch
