// Device edge coverage. Both devices number edges alike, so a corpus means the same on either.
#pragma once

#include <unordered_set>

#include "ptx/tree.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::ptx {

inline constexpr std::uint32_t kDeviceSlots = 1 << 15;

// The points at which threads go one way or the other: each guarded instruction, and each setp, and.pred or or.pred
// whose result guards nothing. The latter count because nvcc turns short branches into selects, and several conditions
// into one branch.
class DecisionPoints {
 public:
  explicit DecisionPoints(const Function& function);

  // The predicate to count after the instruction has run, or null.
  const Operand* comparison_in(const Instruction& instruction) const;

 private:
  std::unordered_set<std::string_view> guards_;
};

// The edges of each decision point. kSplitEdge is hit once if any warp went both ways.
enum Edge : std::uint8_t { kFalseEdge, kTrueEdge, kSplitEdge, kEdgesOfDecision };

// Assigns coverage slots to a function's edges: first its entry, then the edges of each decision point in order. The
// slots are consecutive, and start at a hash of the function's name, so that no table of all kernels is needed.
class EdgeSlots {
 public:
  explicit EdgeSlots(const std::string& function) : next_(stable_hash(short_function_name(function))) {}
  std::uint32_t next() { return next_++ % kDeviceSlots; }

 private:
  std::uint64_t next_;
};

}  // namespace warpdiff::ptx
