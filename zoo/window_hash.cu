// MurmurHash2 of every window of a string.
// fault: each word is read with one 32-bit load, at addresses that are not 4-byte aligned.
// kind: misaligned-access
// smallest: text of 5 bytes, window 4
// origin: a CUDA forum question, "emulation and release give different results"
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr std::uint32_t kMix = 0x5bd1e995;

template <bool kBug>
__global__ void hash_windows(const char* text, int count, int window, std::uint32_t* hashes) {
  for (int start = threadIdx.x; start < count; start += blockDim.x) {
    const auto* at = reinterpret_cast<const unsigned char*>(text) + start;
    std::uint32_t hash = window;
    int left = window;
    for (; left >= 4; left -= 4, at += 4) {
      std::uint32_t word;
      if constexpr (kBug)
        word = *reinterpret_cast<const std::uint32_t*>(at);  // FAULT
      else
        memcpy(&word, at, sizeof word);
      word *= kMix;
      hash = (hash * kMix) ^ ((word ^ (word >> 24)) * kMix);
    }
    for (int i = 0; i < left; ++i) hash ^= std::uint32_t{at[i]} << (8 * i);
    if (left > 0) hash *= kMix;
    hash = (hash ^ (hash >> 13)) * kMix;
    hashes[start] = hash ^ (hash >> 15);
  }
}

std::uint32_t murmur2(std::string_view key) {
  const auto byte = [&](std::size_t i) { return std::uint32_t{static_cast<unsigned char>(key[i])}; };
  auto hash = static_cast<std::uint32_t>(key.size());
  const std::size_t whole = key.size() / 4 * 4;
  for (std::size_t i = 0; i < whole; i += 4) {
    const std::uint32_t word = (byte(i) | byte(i + 1) << 8 | byte(i + 2) << 16 | byte(i + 3) << 24) * kMix;
    hash = hash * kMix ^ (word ^ word >> 24) * kMix;
  }
  for (std::size_t i = whole; i < key.size(); ++i) hash ^= byte(i) << 8 * (i - whole);
  if (whole < key.size()) hash *= kMix;
  hash = (hash ^ hash >> 13) * kMix;
  return hash ^ hash >> 15;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const std::string text = t.string("text", {1, 1024});
  const int window = t.value<int>("window", 1, std::min<int>(text.size(), 64));
  const int count = static_cast<int>(text.size()) - window + 1;

  const auto device_text = t.upload("text", text);
  const auto hashes = t.output<std::uint32_t>("hashes", count);
  hash_windows<kBug><<<1, 256>>>(device_text.data(), count, window, hashes.data());

  std::vector<std::uint32_t> expected(count);
  for (int i = 0; i < count; ++i) expected[i] = murmur2(std::string_view(text).substr(i, window));
  t.expect_equal(hashes, expected);
}

void window_hash_buggy(warpdiff::Case& t) { check<true>(t); }
void window_hash_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(window_hash_buggy);
WARPDIFF_TARGET(window_hash_fixed);
