#include "harness/run/host_coverage.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>
#include <utility>

// The linker defines these around the section of counters.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, modernize-avoid-c-arrays)
extern "C" {
extern __attribute__((weak, visibility("hidden"))) std::uint8_t __start___sancov_cntrs[];
extern __attribute__((weak, visibility("hidden"))) std::uint8_t __stop___sancov_cntrs[];
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, modernize-avoid-c-arrays)

namespace warpdiff::harness {
namespace {

unsigned nonzero_bytes(__m128i bytes) {
  return ~_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) & 0xffff;
}
bool is_zero(__m128i bytes) { return nonzero_bytes(bytes) == 0; }

// For each count, the one bit of its bucket.
__m128i bucket_bits(__m128i counts) {
  __m128i bits = _mm_setzero_si128();
#pragma GCC unroll 8
  for (std::size_t bucket = 0; bucket < kBucketStarts.size(); ++bucket) {
    const __m128i start = _mm_set1_epi8(static_cast<char>(kBucketStarts[bucket]));
    const __m128i reaches = _mm_cmpeq_epi8(_mm_max_epu8(counts, start), counts);
    bits = _mm_max_epu8(bits, reaches & _mm_set1_epi8(static_cast<char>(1 << bucket)));
  }
  return bits;
}

void append_hits(std::size_t first, __m128i counts, std::vector<Hit>& hits) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(counts)>>(counts);
  for (unsigned set = nonzero_bytes(counts); set != 0; set &= set - 1) {
    const int index = std::countr_zero(set);
    hits.push_back({static_cast<std::uint32_t>(first + index), bytes[index]});
  }
}

// Calls `take(first, counts)` for each group of 16 counters that are not all zero, and zeroes them. This runs twice in
// each case, and nearly all counters are zero, so it tests eight groups at once.
template <class Take>
void drain(Take take) {
  constexpr std::size_t kVector = sizeof(__m128i);
  constexpr std::size_t kChunk = 8 * kVector;
  std::uint8_t* const counters = host_counters().data();
  const std::size_t size = host_counters().size();
  const auto load = [&](std::size_t at) { return load_unaligned<__m128i>(counters + at); };
  const auto drain_vector = [&](std::size_t at) {
    const __m128i counts = load(at);
    if (is_zero(counts)) return;
    std::memset(counters + at, 0, kVector);
    take(at, counts);
  };
  std::size_t first = 0;
  for (; first + kChunk <= size; first += kChunk) {
    __m128i any = load(first);
#pragma GCC unroll 8
    for (std::size_t at = kVector; at < kChunk; at += kVector) any |= load(first + at);
    if (is_zero(any)) continue;
    for (std::size_t at = first; at < first + kChunk; at += kVector) drain_vector(at);
  }
  for (; first + kVector <= size; first += kVector) drain_vector(first);
  // Fewer than 16 counters are left.
  if (first == size || (size >= kVector && is_zero(load(size - kVector)))) return;
  __m128i last = _mm_setzero_si128();
  std::copy(counters + first, counters + size, reinterpret_cast<std::uint8_t*>(&last));
  if (is_zero(last)) return;
  std::fill(counters + first, counters + size, 0);
  take(first, last);
}

}  // namespace

std::span<std::uint8_t> host_counters() { return {__start___sancov_cntrs, __stop___sancov_cntrs}; }

void clear_host_counters() { std::fill(host_counters().begin(), host_counters().end(), 0); }

void drain_host_counters(std::vector<Hit>& hits) {
  drain([&](std::size_t first, __m128i counts) { append_hits(first, counts, hits); });
}

HostCoverageFilter::HostCoverageFilter() : seen_buckets_(host_counters().size() + sizeof(__m128i)) {}

std::uint64_t HostCoverageFilter::drain_new(std::vector<Hit>& hits) {
  std::uint8_t* const all_seen = seen_buckets_.data();
  __m128i totals = _mm_setzero_si128();
  drain([&](std::size_t first, __m128i counts) {
    const __m128i buckets = bucket_bits(counts);
    const auto seen = load_unaligned<__m128i>(all_seen + first);
    if (is_zero(buckets & ~seen)) [[likely]] {
      totals += _mm_sad_epu8(counts, _mm_setzero_si128());
      return;
    }
    _mm_storeu_si128(reinterpret_cast<__m128i*>(all_seen + first), seen | buckets);
    append_hits(first, counts, hits);
  });
  return totals[0] + totals[1];
}

}  // namespace warpdiff::harness
