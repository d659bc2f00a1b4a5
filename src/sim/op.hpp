// A decoded instruction. A register is a row of 32 values in its warp's register file, and a predicate is a mask.
// Literals and special registers get rows too, so that every operand is read alike.
#pragma once

#include <array>
#include <bit>

#include "ptx/analysis.hpp"
#include "runtime/launch.hpp"

namespace warpdiff::sim {

using runtime::kWarpSize;
using LaneMask = std::uint32_t;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};

template <class Visit>
void for_each_lane(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

constexpr bool has_lane(LaneMask lanes, unsigned lane) { return (lanes >> lane & 1) != 0; }

struct Row {
  static constexpr std::uint8_t kPredicateSize = 0;

  std::uint32_t offset = 0;  // in the register file
  std::uint8_t size = 0;     // of one lane's value
  bool negated = false;
};

class Warp;
struct Op;
using Handler = void (*)(const Op&, Warp&, LaneMask);

// What the scheduler must do about an op. Only `next` and `collective` ops have a handler to run.
enum class Flow : std::uint8_t {
  next,
  branch,  // to `target`
  call,    // to `target`, leaving the way back in rows[0]
  ret,     // to where rows[0] says
  exit,
  barrier,     // number `target`, for the whole block
  collective,  // once the lanes that rows[0] names have all arrived
  assertion,
  unsupported,  // `target` indexes Program::unsupported
};

struct Op {
  static constexpr std::size_t kMostRows = 10;

  Handler run = nullptr;
  Flow flow = Flow::next;
  bool is_guarded = false;
  bool polls = false;  // it may be waiting for another thread
  std::uint8_t row_count = 0;
  Row guard;
  std::uint32_t edge = 0;  // of a guarded op: the counter for "guard false"; "guard true" is the next
  std::uint32_t target = 0;
  std::uint32_t mode = 0;  // for the handler
  std::int64_t offset = 0;
  std::array<Row, kMostRows> rows{};
  ptx::Access access;
  const ptx::Instruction* instruction = nullptr;
  const ptx::Function* function = nullptr;
};

}  // namespace warpdiff::sim
