// The structs that the host shares with warpdiff's own device code. The .ptx files get their sizes and offsets through
// placeholders: see ptx_template.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpdiff::batch {

// A fused launch runs the launches of many cases as one, with their blocks one after the other in a flat grid. It gets
// a table with one entry for each of those launches. A block finds its entry by binary search on `first_block`.
// If the kernel looks at its cluster, the grid is a row of whole clusters, and blocks count by cluster and then by
// rank.
struct LaunchEntry {
  std::uint32_t first_block;          // in the fused launch's grid
  std::array<std::uint32_t, 3> grid;  // of the case's own launch
  std::uint64_t parameters;           // the address of the packed kernel arguments
  std::uint64_t bounds;               // the address of Bound[bound_count] or as many ViewedBound, in ascending order
  std::uint64_t results;              // the address of the LaunchResults
  std::uint32_t bound_count;
  std::uint32_t max_iterations;
};

// A range of global memory that a case's kernels may access.
struct Bound {
  // Set in the `end` of memory that may only be read. Loads clear it, and for stores it makes the room negative.
  // Past the end that room would wrap around, so an empty Bound must follow, unless the next one begins right there.
  static constexpr std::uint64_t kReadOnly = std::uint64_t{1} << 63;

  std::uint64_t begin;
  std::uint64_t end;
};

// Takes the place of a Bound for a kernel that is instrumented with views. The program's addresses stay as they are,
// and each access within the bound goes to its address plus `offset`.
struct ViewedBound {
  static constexpr std::uint64_t kOffsetAlignment = 256;  // so that an access keeps its alignment
  static constexpr std::uint64_t kOutside = 1;            // stands for the offset of an access that is out of bounds

  Bound bound;
  std::uint64_t offset = 0;
  std::uint64_t unused = 0;
};

// What the host knows of a tensor map among a kernel's arguments, whose own encoding only the driver knows. For a
// kernel with tensor copies, a second block of bytes follows the arguments. It has one of these at the offset of each
// such map, and zeros elsewhere.
struct TensorShape {
  static constexpr std::size_t kMapAlignment = 64;

  std::uint32_t element_bytes;
  std::uint32_t box_bytes;
  std::array<std::uint64_t, 5> sizes;    // in elements
  std::array<std::uint64_t, 5> strides;  // in bytes
  std::array<std::uint32_t, 5> box;
};

constexpr std::size_t tensor_shapes_offset(std::size_t argument_bytes) {
  return (argument_bytes + TensorShape::kMapAlignment - 1) / TensorShape::kMapAlignment * TensorShape::kMapAlignment;
}

// A bad access, a failed assertion or an endless loop. The first thread that fails at a FaultSite fills one in.
struct Fault {
  // `site` is an index into InstrumentedCode::fault_sites.
  static constexpr std::uint32_t key_for(std::uint32_t site, bool is_misaligned = false) {
    return 2 * (site + 1) + (is_misaligned ? 1 : 0);
  }
  // As the key of LaunchResults::stop, it stops the launch and reports nothing more.
  static constexpr std::uint32_t kOnlyStops = 1;
  bool is_set() const { return key >= key_for(0); }
  std::uint32_t site() const { return key / 2 - 1; }
  bool is_misaligned() const { return key % 2 != 0; }  // and within bounds

  std::uint32_t key;  // 0 until a thread claims this Fault
  std::uint32_t thread;
  std::uint32_t block;
  std::uint32_t unused;
  std::uint64_t address;
};

// What one case's launch reports. It starts as zeros, and is followed by an EdgeCounts for each decision of the kernel.
struct LaunchResults {
  static constexpr std::uint32_t kFaulted = 1;
  static constexpr std::uint32_t kTainted = 2;              // a load or an atomic got zeros in place of data
  static constexpr std::uint32_t kHasUnknownTensorMap = 4;  // a tensor copy used a map that has no TensorShape
  static constexpr std::uint32_t kMissedView =
      8;  // an instruction that cannot go to a view was about to use kept memory

  std::uint32_t flags;
  std::uint32_t unused;
  Fault stop;  // an assertion or an endless loop; once it is set, the launch's other threads exit too
  std::array<Fault, 12> accesses;
};

// How many threads went each way at one decision, such as a branch.
struct EdgeCounts {
  std::uint32_t false_count;
  std::uint32_t true_count : 31;
  std::uint32_t has_split : 1;  // the threads of some warp went both ways
};

// A copy or a fill that a kernel carries out.
struct Move {
  static constexpr std::uint32_t kFill = 0x100;

  std::uint64_t to;
  std::uint64_t from;
  std::uint32_t size;
  std::uint32_t fill;  // kFill plus the byte, or 0 for a copy
};

// A run of consecutive Moves: those that one case makes between two launches. One block carries them out in order.
struct MoveRun {
  std::uint32_t first;
  std::uint32_t count;
};

// The device code accesses each of these groups of fields with one wide instruction.
static_assert(offsetof(LaunchEntry, grid) == offsetof(LaunchEntry, first_block) + 4 && sizeof(LaunchEntry) % 16 == 0);
static_assert(offsetof(Bound, end) == offsetof(Bound, begin) + 8);
static_assert(offsetof(ViewedBound, bound) == 0 && sizeof(ViewedBound) % 16 == 0);
static_assert(sizeof(EdgeCounts) == 8 && sizeof(LaunchResults) % 8 == 0);
static_assert(offsetof(Move, fill) == offsetof(Move, size) + 4);
static_assert(offsetof(MoveRun, count) == offsetof(MoveRun, first) + 4);
// It takes the end of the LaunchResults for the end of `accesses`.
static_assert(offsetof(LaunchResults, accesses) + sizeof(LaunchResults::accesses) == sizeof(LaunchResults));

}  // namespace warpdiff::batch
