// From the addresses of a load, store or atomic to host memory. rows[0] of the op is the address's base.
#pragma once

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

inline constexpr std::size_t kWidestAccess = 64;

Target find_target(Warp& warp, const ptx::Access& access, Address address);

// Announces what is wrong with a lane's access. Returns false if it must not happen.
bool check_access(const Op& op, Warp& warp, unsigned lane, Address address, const Target& target);

// Of the lanes so far, which it then forgets.
void announce_accesses(Accesses& accesses);

// The handler of ops that only order others.
void announce_ordering(const Op& op, Warp& warp, LaneMask lanes);

// The generic address that a lane accesses.
inline Address address_in(const Op& op, Warp& warp, unsigned lane) {
  const Address window = window_of(op.access.space);
  const Address address = warp.get(op.rows[0], lane) + op.offset;
  return window != 0 ? window + address % kWindowSize : address;
}

// The usual case: every lane is aligned, and inside one object. If so, it fills in all but `changed`.
bool resolve_together(Accesses& accesses, LaneMask lanes);

// Adds one lane, after announcing the earlier ones if its object is another. Returns false if it must not happen.
bool resolve_lane(Accesses& accesses, unsigned lane);

// Calls `visit(lane, bytes)` for each lane, with null for an access out of bounds. Only the bytes that
// `op.access.used_offset` and `used_size` name are valid.
template <class Visit>
void for_each_access(const Op& op, Warp& warp, LaneMask lanes, Visit visit) {
  const ptx::Access& access = op.access;
  Accesses accesses(op, warp);
  const Target& target = accesses.target;
  const auto carry_out = [&](unsigned lane) {
    std::uint8_t* used = target.storage + lane * target.lane_stride + accesses.offsets[lane];
    if (access.kind == ptx::Access::kLoad) return visit(lane, used - access.used_offset);
    const auto changes = [&](auto size) {
      std::array<std::uint8_t, kWidestAccess> before;
      std::memcpy(before.data(), used, size);
      visit(lane, used - access.used_offset);
      return std::memcmp(before.data(), used, size) != 0;
    };
    // A size that the compiler knows saves two calls.
    const bool has_changed = access.used_size == 4   ? changes(std::integral_constant<unsigned, 4>{})
                             : access.used_size == 8 ? changes(std::integral_constant<unsigned, 8>{})
                                                     : changes(access.used_size);
    accesses.changed |= LaneMask{has_changed} << lane;
  };
  const bool are_together = resolve_together(accesses, lanes);
  for_each_lane(lanes, [&](unsigned lane) {
    are_together || resolve_lane(accesses, lane) ? carry_out(lane) : visit(lane, nullptr);
  });
  announce_accesses(accesses);
}

class Decoder;

// Takes .relaxed, .acquire and their like, and the scope. An atomic op is at least relaxed.
Ordering decode_ordering(Decoder& decoder, bool is_atomic);

// Makes an address operand of that space the op's next row, and returns its constant offset.
std::int64_t decode_address(Decoder& decoder, const ptx::Operand& address, ptx::Space space);

// Takes the modifiers that every access has, and makes the address rows[0].
void decode_access(Decoder& decoder);

}  // namespace warpdiff::sim
