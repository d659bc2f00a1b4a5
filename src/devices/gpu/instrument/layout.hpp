// What the host and the instrumented kernels exchange.
#pragma once

#include <array>
#include <cstdint>

namespace warpdiff::batch {

// One case's launch within a fused launch. A block finds its entry by binary search on `first_block`.
struct Entry {
  std::uint32_t first_block;
  std::array<std::uint32_t, 3> grid;
  std::uint64_t parameters;
  std::uint64_t bounds;  // Bound[bound_count], ascending
  std::uint64_t results;
  std::uint32_t bound_count;
  std::uint32_t max_iterations;
};

struct Bound {
  std::uint64_t begin;
  std::uint64_t end;
};

// The first thread to fail at a site fills one in.
struct Fault {
  std::uint32_t key;  // 0 if free; else 2 * (site + 1), plus 1 if the access was only misaligned
  std::uint32_t thread;
  std::uint32_t block;
  std::uint32_t unused;
  std::uint64_t address;
};

// Starts as zeros. An EdgeCounts for each decision follows it.
struct Results {
  static constexpr std::uint32_t kFaulted = 1;
  static constexpr std::uint32_t kTainted = 2;

  std::uint32_t flags;
  std::uint32_t unused;
  Fault stop;  // an assertion or an endless loop; once it is set, the launch's other threads leave too
  std::array<Fault, 12> accesses;
};

struct EdgeCounts {
  std::uint32_t false_count;
  std::uint32_t true_count : 31;
  std::uint32_t has_split : 1;
};

// A copy or a fill that the device carries out.
struct Move {
  static constexpr std::uint32_t kFill = 0x100;

  std::uint64_t to;
  std::uint64_t from;
  std::uint32_t size;
  std::uint32_t fill;  // kFill plus the byte, or 0 for a copy
};

// One case's moves between two launches, which one block does in order.
struct MoveRun {
  std::uint32_t first;
  std::uint32_t count;
};

}  // namespace warpdiff::batch
