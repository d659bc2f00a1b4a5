// The edge counters that Clang puts into the program's host code. All cases share them, so they are read and zeroed
// whenever a case stops running.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "ptx/edges.hpp"
#include "results/coverage_hits.hpp"

namespace warpdiff::harness {

// Empty if nothing was compiled with coverage.
std::span<std::uint8_t> host_counters();

void clear_host_counters();

// Appends a hit for each counter that is not zero, and zeroes the counters.
void drain_host_counters(std::vector<Hit>& hits);

// Drains the counters too, but may leave out a count whose bucket it has listed before. Most cases then list nothing.
class HostCoverageFilter {
 public:
  HostCoverageFilter();

  // Returns the sum of the counts that it left out.
  std::uint64_t drain_new(std::vector<Hit>& hits);

 private:
  std::vector<std::uint8_t> seen_buckets_;  // a byte for each counter, with a bit for each bucket
};

// The least count of each of libFuzzer's buckets.
inline constexpr std::array<std::uint8_t, 8> kBucketStarts{1, 2, 3, 4, 8, 16, 32, 128};

}  // namespace warpdiff::harness
