#pragma once

#include <bit>
#include <cstdint>
#include <iterator>

#include "support/bytes.hpp"

namespace warpdiff {

// The SplitMix64 generator. It does not use the standard distributions, which differ between standard libraries, since
// a seed must give the same numbers everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t word = state_ += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
  }

  std::uint64_t below(std::uint64_t bound) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(next()) * bound >> 64);
  }
  std::uint64_t up_to(std::uint64_t max) { return max == UINT64_MAX ? next() : below(max + 1); }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // Every bit length is equally likely, so small numbers are common and large ones still occur.
  std::uint64_t skewed_up_to(std::uint64_t max) {
    const std::uint64_t cap = low_bits(up_to(std::bit_width(max)));
    return up_to(cap < max ? cap : max);
  }

  template <class Range>
  const auto& pick(const Range& range) {
    return range[below(std::size(range))];
  }

 private:
  std::uint64_t state_;
};

}  // namespace warpdiff
