// Device edge coverage. Both devices number edges alike, so a corpus means the same on either.
#pragma once

#include "support/hash.hpp"
#include "support/text.hpp"

namespace warpdiff::runtime {

inline constexpr std::uint32_t kDeviceSlots = 1 << 15;

// How many threads took an edge.
struct Hit {
  std::uint32_t slot;
  std::uint32_t count;
};

// A function's edges: its entry, then for each guarded instruction in order, "guard false" and "guard true".
// They take consecutive slots from one that its name decides, so that no table of all kernels is needed.
class EdgeSlots {
 public:
  explicit EdgeSlots(const std::string& function) : next_(stable_hash(short_function_name(function))) {}
  std::uint32_t next() { return next_++ % kDeviceSlots; }

 private:
  std::uint64_t next_;
};

}  // namespace warpdiff::runtime
