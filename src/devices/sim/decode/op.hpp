// A decoded instruction. A register is a row of 32 values in its warp's register file, and a predicate is a mask.
// Literals and special registers get rows too, so that every operand is read alike.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "devices/launch_limits.hpp"
#include "ptx/analysis.hpp"

namespace warpdiff::sim {

using LaneMask = std::uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};
inline constexpr unsigned kMultiprocessors = 4;  // grids are often sized by it, and small ones simulate quickly

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

constexpr bool has_lane(LaneMask lanes, unsigned lane) { return (lanes >> lane & 1) != 0; }

// A loop over the lanes vectorises with this table, and not with a shift.
inline constexpr auto kLaneBits = [] {
  std::array<LaneMask, kWarpSize> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = LaneMask{1} << lane;
  return bits;
}();

// Asks all 32.
template <class Holds>
[[gnu::always_inline]] inline LaneMask lanes_where(Holds holds) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes |= kLaneBits[lane] & -LaneMask{holds(lane)};
  return lanes;
}

struct Row {
  static constexpr std::uint8_t kPredicateSize = 0;

  std::uint32_t id = 0;   // counts from 1
  std::uint8_t size = 0;  // of one lane's value
  bool negated = false;
  bool is_result = false;    // the op writes it
  std::uint32_t offset = 0;  // in the register file, where rows that are never live together share a place
};

constexpr Row as_result(Row row) {
  row.is_result = true;
  return row;
}

class Warp;
struct Op;
using Handler = void (*)(const Op&, Warp&, LaneMask);

// What the scheduler must do about an op. Only `next`, `fallible` and `collective` ops have a handler to run.
enum class Flow : std::uint8_t {
  next,
  fallible,  // its handler may end the launch
  branch,    // to `target`
  call,      // to `target`, or to the function at rows[1]; it leaves the way back in rows[0]
  ret,       // to where rows[0] says
  exit,
  barrier,     // rows: its number, and its count of threads or 0 for all
  collective,  // once the lanes that rows[0] names have all arrived
  assertion,
  unsupported,  // `target` indexes Program::unsupported
};

// What an op means to threads that communicate.
enum class Role : std::uint8_t {
  none,
  access,  // to memory, as Op::access says
  fence,
  warp_barrier,  // a collective that orders its members' accesses
  shuffle,
  comparison,   // setp
  probe,        // it only counts which way a comparison went
  copy_commit,  // closes a group of asynchronous copies
  copy_wait,    // for all but the latest Op::mode groups
  copy_wait_all,
  frame_restore,  // writes the rows of Program::frames[Op::target]
};

// PTX ISA, "Memory Consistency Model". A cluster is one block here, and the system one device.
enum class Scope : std::uint8_t { none, block, device };

struct Ordering {
  Scope scope = Scope::none;  // none for a weak access
  bool acquires = false;
  bool releases = false;
  bool is_volatile = false;
  bool is_async = false;  // the write of a copy, which may happen at any time until it is waited for
};

// What arithmetic reads comes first, in one cache line.
struct alignas(kCacheLine) Op {
  static constexpr std::size_t kMostRows = 10;

  Handler run = nullptr;
  Flow flow = Flow::next;
  Role role = Role::none;
  bool is_guarded = false;
  bool polls = false;    // it may be waiting for another thread
  bool is_pure = false;  // its results depend only on its sources and the launch's parameters
  bool is_widened_atomic = false;
  std::uint8_t row_count = 0;
  std::uint32_t mode = 0;  // for the handler
  std::array<Row, kMostRows> rows{};
  Row guard;
  std::uint32_t edge = 0;  // of a guarded op: the first of its counters
  std::uint32_t target = 0;
  std::int64_t offset = 0;
  Ordering ordering;
  std::vector<Row> more_rows;  // of the few ops that have too many for `rows`
  ptx::Access access;
  const ptx::Instruction* instruction = nullptr;
  const ptx::Function* function = nullptr;
};

template <class Visit>
void for_each_row(const Op& op, Visit visit) {
  for (unsigned index = 0; index < op.row_count; ++index) visit(op.rows[index]);
  for (const Row row : op.more_rows) visit(row);
}

}  // namespace warpdiff::sim
