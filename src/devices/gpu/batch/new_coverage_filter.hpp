// Tells quickly whether a launch's EdgeCounts may hold new coverage, so that most launches need no list of their hits.
// It remembers each bit length that each count has had, which is finer than the search's buckets, and whether each
// decision has ever split a warp.
#pragma once

#include <emmintrin.h>

#include "devices/gpu/instrument/layout.hpp"
#include "support/bytes.hpp"

namespace warpdiff::batch {

class NewCoverageFilter {
 public:
  explicit NewCoverageFilter(std::size_t decisions = 0)
      : seen_(align_up(decisions * sizeof(EdgeCounts), sizeof(__m128i))) {}

  // The size of the counts, including the zeros that must pad them to a whole vector.
  std::size_t bytes() const { return seen_.size(); }

  struct Summary {
    bool is_new;          // some count has a bit length, or some decision a split, that was not seen before
    std::uint64_t total;  // the sum of all counts
  };

  // Remembers the counts.
  Summary observe(const std::uint8_t* counts) {
    const __m128i count_bits = _mm_set1_epi32(INT32_MAX);
    const __m128 exponent_bits = _mm_castsi128_ps(_mm_set1_epi32(0x7f800000));
    __m128i unseen = _mm_setzero_si128();
    __m128i totals = _mm_setzero_si128();
    for (std::size_t at = 0; at < seen_.size(); at += sizeof(__m128i)) {
      const auto words = load_unaligned<__m128i>(counts + at);
      const auto seen = load_unaligned<__m128i>(&seen_[at]);
      const __m128i numbers = words & count_bits;
      // Clearing the mantissa of a float leaves only its highest bit.
      const __m128i highest_bits = _mm_cvttps_epi32(_mm_and_ps(_mm_cvtepi32_ps(numbers), exponent_bits));
      const __m128i observed = highest_bits | (words & ~count_bits);
      unseen |= observed & ~seen;
      _mm_storeu_si128(reinterpret_cast<__m128i*>(&seen_[at]), seen | observed);
      totals += (numbers & _mm_set1_epi64x(UINT32_MAX)) + _mm_srli_epi64(numbers, 32);
    }
    return {.is_new = (unseen[0] | unseen[1]) != 0, .total = static_cast<std::uint64_t>(totals[0] + totals[1])};
  }

 private:
  Bytes seen_;  // laid out as the counts are, with a bit for each bit length, and one for has_split
};

}  // namespace warpdiff::batch
