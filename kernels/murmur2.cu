// A thread hashes one window. It loads only aligned words, and shifts each neighbouring pair into the word it needs.
#include "kernels/murmur2.cuh"

namespace {

constexpr int kBlock = 256;
constexpr std::uint32_t kMix = 0x5bd1e995;

// `text + at` is aligned. A word that hangs over an end of the text is read by the byte, with zeros for the overhang.
__device__ std::uint32_t aligned_word(const char* text, int length, int at) {
  if (at >= 0 && at <= length - 4) return *reinterpret_cast<const std::uint32_t*>(text + at);
  std::uint32_t word = 0;
  for (int i = 0; i < 4; ++i) {
    if (at + i >= 0 && at + i < length) word |= std::uint32_t{static_cast<std::uint8_t>(text[at + i])} << 8 * i;
  }
  return word;
}

__global__ void hash_windows(const char* __restrict__ text, int length, int window,
                             std::uint32_t* __restrict__ hashes) {
  const int start = static_cast<int>(blockIdx.x * kBlock + threadIdx.x);
  if (start > length - window) return;

  const int skew = static_cast<int>(reinterpret_cast<std::uintptr_t>(text + start) % 4);
  int at = start - skew;
  std::uint32_t low = aligned_word(text, length, at);
  const auto next_word = [&] {
    at += 4;
    const std::uint32_t high = aligned_word(text, length, at);
    const std::uint32_t word = __funnelshift_r(low, high, 8 * skew);
    low = high;
    return word;
  };

  std::uint32_t hash = window;
  int left = window;
  for (; left >= 4; left -= 4) {
    const std::uint32_t word = next_word() * kMix;
    hash = (hash * kMix) ^ ((word ^ (word >> 24)) * kMix);
  }
  if (left > 0) hash = (hash ^ (next_word() & ((1U << 8 * left) - 1))) * kMix;
  hash = (hash ^ (hash >> 13)) * kMix;
  hashes[start] = hash ^ (hash >> 15);
}

}  // namespace

void murmur2_windows(const char* text, int length, int window, std::uint32_t* hashes) {
  const int count = length - window + 1;
  if (count <= 0) return;
  hash_windows<<<(count + kBlock - 1) / kBlock, kBlock>>>(text, length, window, hashes);
}
