#pragma once

#include <cstdint>
#include <vector>

namespace warpdiff {

// One counter of edge coverage: how many threads took the edge.
struct Hit {
  std::uint32_t slot;  // the edge's index in the table of counters
  std::uint32_t count;
};

inline std::uint64_t total_of(const std::vector<Hit>& hits) {
  std::uint64_t total = 0;
  for (const Hit& hit : hits) total += hit.count;
  return total;
}

}  // namespace warpdiff
