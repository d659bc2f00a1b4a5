#include "harness/run/host_coverage.hpp"

#include <immintrin.h>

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

constexpr std::size_t kCounterChunk = 128;

// Each returns the start of the first whole chunk from `first` on that is not all zero, or else the end of the last.
std::size_t skip_zero_chunks_with_sse2(ByteView counters, std::size_t first) {
  for (; first + kCounterChunk <= counters.size(); first += kCounterChunk) {
    __m128i any = _mm_setzero_si128();
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kCounterChunk; at += sizeof any)
      any |= load_unaligned<__m128i>(&counters[first + at]);
    if (!is_zero(any)) break;
  }
  return first;
}

[[gnu::target("avx2")]] std::size_t skip_zero_chunks_with_avx2(ByteView counters, std::size_t first) {
  for (; first + kCounterChunk <= counters.size(); first += kCounterChunk) {
    const auto* vectors = reinterpret_cast<const __m256i_u*>(&counters[first]);
    const __m256i any = vectors[0] | vectors[1] | vectors[2] | vectors[3];
    if (_mm256_testz_si256(any, any) == 0) break;
  }
  return first;
}

std::size_t skip_zero_chunks(ByteView counters, std::size_t first) {
  return __builtin_cpu_supports("avx2") ? skip_zero_chunks_with_avx2(counters, first)
                                        : skip_zero_chunks_with_sse2(counters, first);
}

// Calls `take(first, counts)` for each group of 16 counters that are not all zero, and zeroes them. This runs twice in
// each case, and nearly all counters are zero, so it tests a chunk of groups at once.
template <class Take>
void drain(Take take) {
  constexpr std::size_t kVector = sizeof(__m128i);
  std::uint8_t* const counters = host_counters().data();
  const std::size_t size = host_counters().size();
  const auto load = [&](std::size_t at) { return load_unaligned<__m128i>(counters + at); };
  const auto drain_vector = [&](std::size_t at) {
    const __m128i counts = load(at);
    if (is_zero(counts)) return;
    std::memset(counters + at, 0, kVector);
    take(at, counts);
  };
  std::size_t first = skip_zero_chunks({counters, size}, 0);
  for (; first + kCounterChunk <= size; first = skip_zero_chunks({counters, size}, first + kCounterChunk)) {
    for (std::size_t at = first; at < first + kCounterChunk; at += kVector) drain_vector(at);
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

// Reading the counters is quicker than writing them all.
void clear_host_counters() {
  drain([](std::size_t /*first*/, __m128i /*counts*/) {});
}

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
