// Accesses that are wider than the source asks for. nvcc may load a whole vector although the code uses only some of
// its elements, and libcu++ builds an atomic on one or two bytes from atomics on the surrounding word. No line of the
// source touches the other bytes, so another thread or stream may write them.
#pragma once

#include <bit>

#include "devices/sim/execute/warp.hpp"
#include "devices/sim/observer.hpp"
#include "support/bytes.hpp"

namespace warpdiff::checks {

// A bit for each byte that the code uses, counted from the first such byte. 0 if nvcc did not widen the access.
inline std::uint64_t used_bytes_of(const sim::Op& op) {
  return (op.instruction->used_bytes & low_bits(op.access.size())) >> op.access.used_offset;
}

inline bool has_unused_middle(const sim::Op& op) {
  if (op.instruction->used_bytes == 0) return false;
  const std::uint64_t used = used_bytes_of(op);
  return (used & (used + 1)) != 0;
}

// Calls `visit(part, size)` for each run of used bytes of a widened load. Each lane of `part` touched `size` bytes.
template <class Visit>
void for_each_used_part(const sim::Accesses& accesses, Visit visit) {
  sim::Accesses part(accesses.op, accesses.warp);
  part.object = accesses.object;
  part.lanes = accesses.lanes;
  part.is_known_aligned = accesses.is_known_aligned;
  if (accesses.pattern == sim::Accesses::kUniform) part.pattern = accesses.pattern;
  for (std::uint64_t used = used_bytes_of(accesses.op); used != 0;) {
    const unsigned first = std::countr_zero(used);
    const unsigned size = std::countr_one(used >> first);
    used &= ~low_bits(first + size);
    part.offsets.use_shifted(accesses.offsets, first);
    visit(part, size);
  }
}

// Calls `visit(byte)` with the index of each byte that a lane's widened atomic changed. Only those are known to be its
// own.
template <class Visit>
void for_each_changed_byte(const sim::Accesses& accesses, unsigned lane, Visit visit) {
  const sim::Op& op = accesses.op;
  if (op.access.kind != ptx::Access::kAtomic || !sim::has_lane(accesses.changed, lane)) return;
  const std::uint64_t before = accesses.warp.get(op.registers[1], lane);
  for (unsigned byte = 0; byte < op.access.type.size; ++byte) {
    if (accesses.object.storage[accesses.offsets[lane] + byte] != static_cast<std::uint8_t>(before >> 8 * byte))
      visit(byte);
  }
}

}  // namespace warpdiff::checks
