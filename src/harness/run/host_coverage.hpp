// The edge counters that Clang puts into the program's host code. They belong to the process, so they are read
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

// Appends those that are not zero, and zeroes them.
void drain_host_counters(std::vector<Hit>& hits);

// The same, but it may leave out a count whose bucket it has given before. Returns the sum of those.
std::uint64_t sift_host_counters(std::vector<Hit>& hits);

// The least count of each of libFuzzer's buckets.
inline constexpr std::array<std::uint8_t, 8> kBucketStarts{1, 2, 3, 4, 8, 16, 32, 128};

}  // namespace warpdiff::harness
