// From the addresses of a load, store or atomic to host memory. rows[0] of the op is the address's base.
#pragma once

#include "sim/warp.hpp"

namespace warpdiff::sim {

// The object that an address falls into or next to, as one warp sees it.
struct Target {
  const runtime::Extent* extent = nullptr;  // null if there is none, or this access may not touch it
  Address begin = 0;
  std::uint64_t size = 0;
  std::uint8_t* storage = nullptr;
  std::size_t lane_stride = 0;  // nonzero where each thread has its own

  bool contains(Address address, unsigned bytes) const {
    return address - begin < size && bytes <= size - (address - begin);
  }
};

Target find_target(Warp& warp, const ptx::Access& access, Address address);

// Announces what is wrong with a lane's access. Returns false if it must not happen.
bool check_access(const Op& op, Warp& warp, unsigned lane, Address address, const Target& target);

// The generic address that a lane accesses.
inline Address address_in(const Op& op, Warp& warp, unsigned lane) {
  const Address window = window_of(op.access.space);
  const Address address = warp.get(op.rows[0], lane) + op.offset;
  return window != 0 ? window + address % kWindowSize : address;
}

// Calls `visit(lane, bytes)` for each lane, with null for an access out of bounds. Only the bytes that
// `op.access.used_offset` and `used_size` name are valid.
template <class Visit>
void for_each_access(const Op& op, Warp& warp, LaneMask lanes, Visit visit) {
  const ptx::Access& access = op.access;
  const Address alignment_mask = access.size() - 1;
  Target target;
  for_each_lane(lanes, [&](unsigned lane) {
    const Address address = address_in(op, warp, lane);
    const Address first_used = address + access.used_offset;
    if (!target.contains(first_used, access.used_size) || (address & alignment_mask) != 0) [[unlikely]] {
      target = find_target(warp, access, first_used);
      if (!check_access(op, warp, lane, address, target)) return visit(lane, nullptr);
    }
    visit(lane, target.storage + lane * target.lane_stride + static_cast<std::ptrdiff_t>(address - target.begin));
  });
  if (access.kind == ptx::Access::kStore && target.lane_stride == 0) ++warp.state().changes;
}

class Decoder;

// Takes the modifiers that every access has, and makes the address rows[0].
void decode_access(Decoder& decoder);

}  // namespace warpdiff::sim
