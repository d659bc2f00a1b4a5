// Resolves the addresses of a load, store or atomic to storage on the host, and announces the accesses to the
// observers. The op's registers[0] is the base of the address.
#pragma once

#include "devices/sim/execute/warp.hpp"

namespace warpdiff::sim {

inline constexpr std::size_t kWidestAccess = 64;

ResolvedObject resolve_object(Warp& warp, const ptx::Access& access, Address address);

// Announces a lane's access if it is out of bounds or misaligned. Returns false if the access must be skipped.
bool check_access(const Op& op, Warp& warp, unsigned lane, Address address, const ResolvedObject& object);

// Announces the lanes that have been added to `accesses`, and then removes them.
inline void announce_accesses(Accesses& accesses) {
  if (accesses.lanes == 0) return;
  LaunchState& state = accesses.warp.state();
  if (accesses.changed != 0 && accesses.object.space != ptx::Space::local) ++state.changes;
  for (Observer* observer : state.data_observers) observer->on_access(accesses);
  accesses.lanes = accesses.changed = 0;
}

// The handler of ops that only order other accesses, such as fences.
void announce_ordering(const Op& op, Warp& warp, LaneMask lanes);

// The generic address that the op accesses from that base.
inline Address generic_address(const Op& op, Address base) {
  const Address window = window_of(op.access.space);
  const Address address = base + op.offset;
  return window != 0 ? window + address % kWindowSize : address;
}

inline Address address_in(const Op& op, Warp& warp, unsigned lane) {
  return generic_address(op, warp.get(op.registers[0], lane));
}

// The fast path. If every lane is aligned and inside the same object, fills in everything but `changed` and returns
// true. What it fills in is valid until the next call.
inline bool resolve_together(Accesses& accesses, LaneMask lanes) {
  return lanes != 0 && accesses.warp.state().resolvers[accesses.op.registers[0].size == 4 ? 1 : 0](accesses, lanes);
}

// Adds one lane. If it touches another object than the earlier lanes, announces those first. Returns false if the
// access must be skipped.
bool resolve_lane(Accesses& accesses, unsigned lane);

// Calls `visit(lane, bytes)` for each lane, with null for an access out of bounds. Only the bytes that
// `op.access.used_offset` and `used_size` name are valid.
template <class Visit>
void for_each_access(const Op& op, Warp& warp, LaneMask lanes, Visit visit) {
  const ptx::Access& access = op.access;
  Accesses accesses(op, warp);
  const ResolvedObject& object = accesses.object;
  const auto carry_out = [&](unsigned lane) {
    std::uint8_t* used = object.storage + lane * object.lane_stride + accesses.offsets[lane];
    if (access.kind == ptx::Access::kLoad) return visit(lane, used - access.used_offset);
    const auto changes = [&](auto size) {
      std::array<std::uint8_t, kWidestAccess> before;
      std::memcpy(before.data(), used, size);
      visit(lane, used - access.used_offset);
      return std::memcmp(before.data(), used, size) != 0;
    };
    // With a constant size, the compiler inlines memcpy and memcmp.
    bool has_changed = false;
    if (access.used_size == 4) {
      has_changed = changes(std::integral_constant<unsigned, 4>{});
    } else if (access.used_size == 8) {
      has_changed = changes(std::integral_constant<unsigned, 8>{});
    } else {
      has_changed = changes(access.used_size);
    }
    accesses.changed |= LaneMask{has_changed} << lane;
  };
  const bool are_together = resolve_together(accesses, lanes);
  if (are_together) {  // `visit` may access memory too
    accesses.offsets.keep_copy();
    accesses.shape = nullptr;
  }
  for_each_lane(lanes, [&](unsigned lane) {
    if (are_together || resolve_lane(accesses, lane)) {
      carry_out(lane);
    } else {
      visit(lane, nullptr);
    }
  });
  announce_accesses(accesses);
}

class Decoder;

// Takes the modifiers of the memory ordering, such as .relaxed and .acquire, and of its scope. An atomic op is at least
// relaxed.
Ordering decode_ordering(Decoder& decoder, bool is_atomic);

// Adds the base of an address operand as the op's next register, and returns the operand's constant offset.
std::int64_t decode_address(Decoder& decoder, const ptx::Operand& address, ptx::Space space);

// Takes the modifiers that every access has, and adds the base of the address as registers[0].
void decode_access(Decoder& decoder);

}  // namespace warpdiff::sim
