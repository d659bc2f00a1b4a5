// FAULTY ON PURPOSE. One block strides over the windows.
#include "kernels/murmur2_faulty.cuh"

namespace faulty {
namespace {

constexpr int kBlock = 256;
constexpr std::uint32_t kMix = 0x5bd1e995;

// Both variants are this loop. They differ in how they read a word.
template <class ReadWord>
__device__ void hash_each(const char* text, int count, int window, std::uint32_t* hashes, ReadWord read_word) {
  for (int start = static_cast<int>(threadIdx.x); start < count; start += kBlock) {
    const auto* at = reinterpret_cast<const std::uint8_t*>(text) + start;
    std::uint32_t hash = window;
    int left = window;
    for (; left >= 4; left -= 4, at += 4) {
      const std::uint32_t word = read_word(at) * kMix;
      hash = (hash * kMix) ^ ((word ^ (word >> 24)) * kMix);
    }
    for (int i = 0; i < left; ++i) hash ^= std::uint32_t{at[i]} << 8 * i;
    if (left > 0) hash *= kMix;
    hash = (hash ^ (hash >> 13)) * kMix;
    hashes[start] = hash ^ (hash >> 15);
  }
}

__global__ void hash_windows(const char* text, int count, int window, std::uint32_t* hashes) {
  hash_each(text, count, window, hashes, [](const std::uint8_t* at) {
    return *reinterpret_cast<const std::uint32_t*>(at);  // FAULT: `at` may be any address
  });
}

__global__ void hash_windows_rounded(const char* text, int count, int window, std::uint32_t* hashes) {
  hash_each(text, count, window, hashes, [](const std::uint8_t* at) {
    const std::uint8_t* rounded = at - reinterpret_cast<std::uintptr_t>(at) % 4;  // FAULT: the wrong bytes
    return *reinterpret_cast<const std::uint32_t*>(rounded);
  });
}

}  // namespace

void murmur2_windows_reported(const char* text, int length, int window, std::uint32_t* hashes) {
  hash_windows<<<1, kBlock>>>(text, length - window + 1, window, hashes);
}

void murmur2_windows_rounded(const char* text, int length, int window, std::uint32_t* hashes) {
  hash_windows_rounded<<<1, kBlock>>>(text, length - window + 1, window, hashes);
}

}  // namespace faulty
