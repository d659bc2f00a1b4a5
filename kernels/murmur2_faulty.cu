// FAULTY ON PURPOSE. One block strides over the windows.
#include "kernels/murmur2_faulty.cuh"

namespace faulty {
namespace {

constexpr int kBlock = 256;
constexpr std::uint32_t kMix = 0x5bd1e995;

enum class Addressing { exact, rounded_down };

template <Addressing kAddressing>
__global__ void hash_windows(const char* text, int count, int window, std::uint32_t* hashes) {
  for (int start = static_cast<int>(threadIdx.x); start < count; start += kBlock) {
    const auto* at = reinterpret_cast<const std::uint8_t*>(text) + start;
    std::uint32_t hash = window;
    int left = window;
    for (; left >= 4; left -= 4, at += 4) {
      const auto ignored = kAddressing == Addressing::rounded_down ? reinterpret_cast<std::uintptr_t>(at) % 4 : 0;
      const std::uint8_t* address = at - ignored;
      std::uint32_t word = *reinterpret_cast<const std::uint32_t*>(address);  // FAULT
      word *= kMix;
      hash = (hash * kMix) ^ ((word ^ (word >> 24)) * kMix);
    }
    for (int i = 0; i < left; ++i) hash ^= std::uint32_t{at[i]} << 8 * i;
    if (left > 0) hash *= kMix;
    hash = (hash ^ (hash >> 13)) * kMix;
    hashes[start] = hash ^ (hash >> 15);
  }
}

}  // namespace

void murmur2_windows_reported(const char* text, int length, int window, std::uint32_t* hashes) {
  hash_windows<Addressing::exact><<<1, kBlock>>>(text, length - window + 1, window, hashes);
}

void murmur2_windows_rounded(const char* text, int length, int window, std::uint32_t* hashes) {
  hash_windows<Addressing::rounded_down><<<1, kBlock>>>(text, length - window + 1, window, hashes);
}

}  // namespace faulty
