#include "devices/sim/memory/memory_access.hpp"

#include <utility>

#include "devices/sim/execute/simd.hpp"
#include "devices/sim/memory/cluster_addresses.hpp"

namespace warpdiff::sim {
namespace {

using ptx::Space;

// These functions fill in a ResolvedObject that is new, and leave it so if there is no object.

[[gnu::always_inline]] inline void find_shared(Warp& warp, Address address, ResolvedObject& found) {
  const LaunchState& state = warp.state();
  const PrivateObject* object = state.kernel.shared.nearest(address);
  if (object == nullptr) return;
  const std::size_t offset = object->is_dynamic ? state.kernel.shared.storage_size() : object->storage_offset;
  found.extent = object;
  found.begin = object->begin;
  found.size = object->is_dynamic ? state.launch.dynamic_shared_bytes : object->size;
  found.storage = warp.shared() + offset;
  found.space = Space::shared;
  found.block_slot = warp.block_slot();
  found.storage_offset = offset;
}

[[gnu::noinline]] void find_shared_in_cluster(Warp& warp, const ptx::Access& access, Address address,
                                              ResolvedObject& found) {
  const LaunchState& state = warp.state();
  const unsigned rank = rank_of_address(state.kernel, address);
  const bool may_leave_block = access.reaches_cluster || access.space == Space::generic;
  if (may_leave_block ? rank >= state.cluster_size : rank != warp.cluster_rank()) return;
  const Address in_first_block = address_in_rank(state.kernel, address, 0);
  find_shared(warp, in_first_block, found);
  if (found.extent == nullptr) return;
  found.begin += address - in_first_block;
  found.block_slot = warp.slot_of_rank(rank);
  found.storage = state.blocks[found.block_slot].shared + found.storage_offset;
}

[[gnu::noinline]] void find_local(Warp& warp, Address address, ResolvedObject& found) {
  const PrivateSpace& local = warp.state().kernel.local;
  const PrivateObject* object = local.nearest(address);
  if (object == nullptr) return;
  const std::size_t offset = object->is_dynamic ? local.storage_size() : object->storage_offset;
  found.extent = object;
  found.begin = object->begin;
  found.size = object->is_dynamic ? warp.stack_size() : object->size;
  found.storage = warp.local(0) + offset;
  found.space = Space::local;
  found.storage_offset = offset;
  found.lane_stride = warp.local_stride();
  found.belongs_to_calls = object->is_dynamic || object->is_parameter;
}

[[gnu::noinline]] void find_parameter(Warp& warp, const ptx::Access& access, Address address, ResolvedObject& found) {
  const PrivateObject* object = warp.state().kernel.addressed_parameters.nearest(address);
  if (object == nullptr || access.kind != ptx::Access::kLoad) return;
  found.extent = object;
  found.begin = object->begin;
  found.size = object->size;
  found.storage = warp.state().parameters.data() + object->storage_offset;
  found.space = Space::constant;
}

[[gnu::noinline]] const GlobalObject* search_global_objects(const ExtentMap<GlobalObject>& objects, Address address,
                                                            std::uint32_t& index) {
  const GlobalObject* object = objects.containing(address, 1);
  if (object == nullptr) return objects.nearest(address);
  index = static_cast<std::uint32_t>(object - objects.all().data());
  return object;
}

// The object that contains the address, or else the nearest. An op nearly always touches the one that it touched last.
[[gnu::always_inline]] inline const GlobalObject* find_global_object(LaunchState& state, const ptx::Access& access,
                                                                     Address address) {
  std::uint32_t& likely =
      state.likely_objects[reinterpret_cast<Address>(&access) / sizeof(Op) % state.likely_objects.size()];
  const std::span<const GlobalObject> all = state.memory.objects().all();
  if (likely < all.size() && address - all[likely].begin < all[likely].size) return &all[likely];
  return search_global_objects(state.memory.objects(), address, likely);
}

[[gnu::always_inline]] inline void find_global(Warp& warp, const ptx::Access& access, Address address,
                                               ResolvedObject& found) {
  const GlobalObject* object = find_global_object(warp.state(), access, address);
  if (object == nullptr) return;
  const bool allowed = object->is_read_only ? access.kind == ptx::Access::kLoad &&
                                                  (object->is_constant || access.space != Space::constant)
                                            : access.space != Space::constant;
  if (!allowed) return;
  found.extent = object;
  found.begin = object->begin;
  found.size = object->size;
  found.storage = object->storage.get();
  found.space = object->is_constant ? Space::constant : Space::global;
  found.is_host_memory = object->is_host_visible();
  found.piece = warp.state().memory.piece_near(*object, address);
}

[[gnu::always_inline]] inline void find_object(Warp& warp, const ptx::Access& access, Address address,
                                               ResolvedObject& found) {
  const auto falls_in = [&](Space space) {
    return address - window_of(space) < kWindowSize && (access.space == space || access.space == Space::generic);
  };
  if (access.space != Space::global) {
    if (falls_in(Space::shared)) {
      if (warp.state().kernel.uses_cluster) return find_shared_in_cluster(warp, access, address, found);
      return find_shared(warp, address, found);
    }
    if (falls_in(Space::local)) return find_local(warp, address, found);
    if (falls_in(Space::param)) return find_parameter(warp, access, address, found);
  }
  find_global(warp, access, address, found);
}

template <class Base>
bool resolve_lanes(Accesses& accesses, LaneMask lanes) {
  const Op& op = accesses.op;
  const ptx::Access& access = op.access;
  Warp& warp = accesses.warp;
  const Base* bases = warp.values<Base>(op.registers[0]);
  const Address first = generic_address(op, bases[std::countr_zero(lanes)]);
  const ResolvedObject& object = accesses.object;
  find_object(warp, access, first + access.used_offset, accesses.object);
  // An address in a window wraps around after 32 bits, and any other address does not.
  const bool wraps = window_of(access.space) != 0;
  if (object.piece != nullptr || (sizeof(Base) == 4 && !wraps)) return false;
  const AccessShape* shape = warp.state().shapes.find(bases, lanes, access, wraps);
  if (shape == nullptr || !shape->is_aligned || (first & (access.size() - 1)) != 0) return false;
  const std::uint64_t lowest = first + access.used_offset - object.begin - shape->of_first;
  if (lowest > object.size || std::uint64_t{shape->highest} + access.used_size > object.size - lowest) return false;
  accesses.lanes = lanes;
  accesses.pattern = shape->pattern;
  accesses.is_known_aligned = true;
  accesses.shape = shape;
  accesses.offsets.use(lowest, shape->distances);
  return true;
}

bool resolve_nothing(Accesses& /*accesses*/, LaneMask /*lanes*/) { return false; }

}  // namespace

Resolvers resolvers_for(bool has_fast_paths) {
  if (!has_fast_paths) return {resolve_nothing, resolve_nothing};
  return {vectorised<resolve_lanes<Address>>(), vectorised<resolve_lanes<std::uint32_t>>()};
}

ResolvedObject resolve_object(Warp& warp, const ptx::Access& access, Address address) {
  ResolvedObject found;
  find_object(warp, access, address, found);
  return found;
}

bool check_access(const Op& op, Warp& warp, unsigned lane, Address address, const ResolvedObject& object) {
  const bool is_inside =
      object.contains(address + op.access.used_offset, op.is_widened_atomic ? 1 : op.access.used_size);
  const bool is_aligned = address % op.access.size() == 0;
  if (is_inside && is_aligned) return true;
  std::optional<Extent> nearest;
  if (object.extent != nullptr)
    nearest = Extent{.begin = object.begin, .size = object.size, .name = object.extent->name};
  if (object.piece != nullptr) nearest = *object.piece;
  const BadAccess bad{
      .site = warp.site(op, lane), .warp = warp, .address = address, .nearest = nearest ? &*nearest : nullptr};
  warp.state().announce(is_inside ? &Observer::on_misaligned_access : &Observer::on_out_of_bounds_access, bad);
  return is_inside;
}

bool resolve_lane(Accesses& accesses, unsigned lane) {
  const ptx::Access& access = accesses.op.access;
  const Address address = address_in(accesses.op, accesses.warp, lane);
  const Address first_used = address + access.used_offset;
  if (!accesses.object.contains(first_used, access.used_size) || address % access.size() != 0) {
    announce_accesses(accesses);
    accesses.object = resolve_object(accesses.warp, access, first_used);
    if (!check_access(accesses.op, accesses.warp, lane, address, accesses.object)) return false;
  }
  const std::uint64_t offset = first_used - accesses.object.begin;
  if (!accesses.offsets.can_add(offset)) announce_accesses(accesses);
  accesses.lanes |= LaneMask{1} << lane;
  accesses.offsets.set(lane, offset);
  return true;
}

}  // namespace warpdiff::sim
