// Device edge coverage. Both devices number edges alike, so a corpus means the same on either.
#pragma once

#include <unordered_set>

#include "ptx/tree.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::ptx {

inline constexpr std::uint32_t kDeviceSlots = 1 << 15;

// Where threads go one way or the other: at each guard, and after each comparison, or join of two, that is no guard
// itself, since nvcc turns short branches into selects, and a row of conditions into one branch.
class DecisionPoints {
 public:
  explicit DecisionPoints(const Function& function);

  // The predicate to count after the instruction has run, or null.
  const Operand* comparison_in(const Instruction& instruction) const;

 private:
  std::unordered_set<std::string_view> guards_;
};

// Each decision has these edges. The last is hit once if any warp went both ways.
enum Edge : std::uint8_t { kFalseEdge, kTrueEdge, kSplitEdge, kEdgesOfDecision };

// A function's edges: its entry, then those of each decision in order.
// They take consecutive slots from one that its name decides, so that no table of all kernels is needed.
class EdgeSlots {
 public:
  explicit EdgeSlots(const std::string& function) : next_(stable_hash(short_function_name(function))) {}
  std::uint32_t next() { return next_++ % kDeviceSlots; }

 private:
  std::uint64_t next_;
};

}  // namespace warpdiff::ptx
