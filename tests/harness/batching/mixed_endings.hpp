#pragma once

#include <cstdint>

namespace warpdiff {
class Case;
}

namespace warpdiff::test {

enum Ending : std::uint8_t {
  kCorrect,
  kWrong,
  kStoresPastEnd,
  kLoadsPastEnd,
  kMisaligned,
  kLoops,
  kAsserts,
  kInvalidLaunch,
  kDiscarded,
  kThrows,
  kExits,
  kEndings,
};

// Up to four rounds of two launches and a download, each on what the last one gave. Its first draw is the ending that
// it meets in its last round. It also compares the number "key" with `kMagicKey` on the host.
void mixed_endings(Case& t);

// The same draws and results, but each round also synchronises, checks the status, and calls cudaFree.
void mixed_endings_with_waits(Case& t);

// Likewise, with a part of each round on two streams, in a graph, or in a call of cuBLAS.
void mixed_endings_on_streams(Case& t);
void mixed_endings_in_graphs(Case& t);
void mixed_endings_with_cublas(Case& t);

void reads_pinned_memory_after_a_wait(Case& t);

inline constexpr std::uint32_t kMagicKey = 0x5eed1234;

}  // namespace warpdiff::test
