#include "engine/host_coverage.hpp"

#include <algorithm>
#include <utility>

// The linker defines these around the section of counters.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, modernize-avoid-c-arrays)
extern "C" {
extern __attribute__((weak, visibility("hidden"))) std::uint8_t __start___sancov_cntrs[];
extern __attribute__((weak, visibility("hidden"))) std::uint8_t __stop___sancov_cntrs[];
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, modernize-avoid-c-arrays)

namespace warpdiff::engine {

std::span<std::uint8_t> host_counters() { return {__start___sancov_cntrs, __stop___sancov_cntrs}; }

void clear_host_counters() { std::fill(host_counters().begin(), host_counters().end(), 0); }

void drain_host_counters(std::vector<runtime::Hit>& hits) {
  const std::span<std::uint8_t> counters = host_counters();
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  for (std::size_t first = 0; first < counters.size(); first += kWord) {
    const std::size_t end = std::min(first + kWord, counters.size());
    if (end - first == kWord && load_unaligned<std::uint64_t>(&counters[first]) == 0) continue;
    for (std::size_t slot = first; slot < end; ++slot) {
      const std::uint8_t count = std::exchange(counters[slot], 0);
      if (count != 0) hits.push_back({static_cast<std::uint32_t>(slot), count});
    }
  }
}

}  // namespace warpdiff::engine
