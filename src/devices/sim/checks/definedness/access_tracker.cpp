#include "devices/sim/checks/definedness/access_tracker.hpp"

#include <algorithm>
#include <bit>

#include "devices/sim/checks/taint/reach.hpp"

namespace warpdiff::checks::definedness {
namespace {

using sim::Accesses;
using sim::for_each_lane;
using sim::LaneMask;
using sim::Op;
using sim::RegisterRef;
using sim::Warp;

// Calls `visit(register, offset)` for each element that an access loads if `results` is true, or else for each that it
// stores.
template <class Visit>
void for_each_element(const Op& op, bool results, Visit visit) {
  unsigned element = 0;
  for (unsigned index = 1; index < op.register_count && element < op.access.vector_size; ++index) {
    if (op.registers[index].is_result == results) visit(op.registers[index], op.access.type.size * element++);
  }
}

// Whether the store's source statement has other stores beside it, as the copy of a struct does.
bool stores_aggregate(const sim::DecodedKernel& kernel, const Op& store) {
  constexpr std::size_t kMaxDistance = 32;
  const bool is_debug = kernel.module->is_debug();  // a -G build computes each address anew
  const std::size_t pc = kernel.index_of(store);
  const auto is_sibling = [&](const Op& other) {
    return &other != &store && other.role == sim::Role::access && other.access.kind == ptx::Access::kStore &&
           (is_debug || other.registers[0].id == store.registers[0].id) &&
           other.instruction->location == store.instruction->location;
  };
  return std::any_of(kernel.ops.data() + pc - std::min(pc, kMaxDistance),
                     kernel.ops.data() + std::min(pc + kMaxDistance, kernel.ops.size()), is_sibling);
}

// The shadow of the value that an atomic leaves in memory.
Shadow shadow_after_atomic(const Op& op, Shadow old, Shadow operand, std::uint64_t value) {
  if ((!old && !operand) || op.instruction->has("exch")) return operand;
  Shadow result = old ? old : operand;
  result.provenance.is_computed = true;
  const std::uint64_t kept = op.instruction->has("and") ? value : ~value;  // by a bitwise atomic
  const bool is_bitwise = op.instruction->has("and") || op.instruction->has("or");
  result.bits = (is_bitwise ? (old.bits & kept) | operand.bits : ~std::uint64_t{0}) & low_bits(8 * op.access.type.size);
  return result;
}

}  // namespace

void AccessTracker::on_access(const Accesses& accesses) {
  MemoryShadow* memory = memory_of(accesses);
  const bool is_all_defined = memory != nullptr ? memory->is_all_defined()
                                                : !accesses.object.is_host_memory && !accesses.object.belongs_to_calls;
  if (!is_all_defined || accesses.warp.is_watched()) follow(accesses, memory);
}

[[gnu::noinline]] void AccessTracker::follow(const Accesses& accesses, MemoryShadow* memory) {
  const Op& op = accesses.op;
  if (accesses.object.is_host_memory || accesses.object.belongs_to_calls) [[unlikely]] {
    if (memory == nullptr && op.access.kind != ptx::Access::kStore) look_for_poison(accesses);
  }
  if (follow_if_defined(accesses, memory)) return;
  for_each_lane(accesses.lanes, [&](unsigned lane) {
    if (op.is_widened_atomic && memory != nullptr) memory->define(offset_of(accesses, lane), op.access.size());
    if (op.access.kind != ptx::Access::kStore) load(accesses, memory, lane);
    if (op.access.kind != ptx::Access::kLoad) store(accesses, memory, lane);
  });
  // A helper op, which another op runs directly, gets no `on_step` that would clear these.
  shadows_.of(accesses.warp).undefined_addresses &= ~accesses.lanes;
}

void AccessTracker::on_print(const Accesses& accesses) {
  const unsigned lane = std::countr_zero(accesses.lanes);
  const MemoryShadow* memory = memory_of(accesses);
  if (memory == nullptr) return;
  const Shadow shadow = read(accesses, *memory, lane, 0, 1);
  if (shadow) {
    const Warp& warp = accesses.warp;
    global_.note_reaches_host(shadow.provenance,
                              is_steered_by_taint(*warp.state().case_state, warp.site(accesses.op, lane)));
  }
}

void AccessTracker::on_out_of_bounds_access(const sim::BadAccess& access) {
  const sim::ThreadSite& site = access.site;
  const Shadow address = shadows_.of(access.warp).address(site.thread.thread % kWarpSize);
  if (access.warp.is_watched() && site.op->role == sim::Role::access && address) report_address(site, address);
}

void AccessTracker::report_address(const sim::ThreadSite& site, const Shadow& address) {
  origins_.report_use(address.provenance, site, "becomes an address");
}

// Null for memory that is always defined, and for memory that is not tracked: the stack, and what the host can write.
[[gnu::always_inline]] inline MemoryShadow* AccessTracker::memory_of(const Accesses& accesses) {
  const sim::ResolvedObject& object = accesses.object;
  if (object.space == ptx::Space::global) return global_.shadow_for(accesses);
  if (object.space == ptx::Space::shared) return &shadows_.block_in(object.block_slot).shared;
  return object.space == ptx::Space::local ? private_memory_of(accesses) : nullptr;
}

[[gnu::noinline]] MemoryShadow* AccessTracker::private_memory_of(const Accesses& accesses) {
  const sim::ResolvedObject& object = accesses.object;
  WarpShadows& shadows = shadows_.of(accesses.warp);
  if (!shadows.has_local) {
    shadows.has_local = true;
    shadows.local.reset(shadows_.kernel().local.storage_size() * kWarpSize);
  }
  if (!object.belongs_to_calls) return &shadows.local;
  return object.storage_offset < shadows_.kernel().local.storage_size() ? &shadows.parameters : nullptr;
}

// In memory that is not tracked, the poison is the only sign that nothing has written a word.
void AccessTracker::look_for_poison(const Accesses& accesses) {
  const sim::ResolvedObject& object = accesses.object;
  const ptx::Access& access = accesses.op.access;
  const std::uint8_t poison = accesses.warp.state().poison;
  const bool is_common_byte = poison == 0 || poison == UINT8_MAX;
  if (access.used_size < sizeof(std::uint32_t) || is_common_byte) return;
  for_each_lane(accesses.lanes, [&](unsigned lane) {
    const std::uint8_t* bytes = object.storage + lane * object.lane_stride + accesses.offsets[lane];
    if (load_unaligned<std::uint32_t>(bytes) != poison * 0x01010101U) return;
    origins_.note_untracked_read(accesses.warp.site(accesses.op, lane),
                                 object.is_host_memory ? "pinned or managed memory" : "a part of the stack");
  });
}

std::uint64_t AccessTracker::offset_of(const Accesses& accesses, unsigned lane) const {
  const std::uint64_t in_thread = accesses.object.storage_offset + accesses.offsets[lane];
  return in_thread + (accesses.object.space == ptx::Space::local ? lane * shadows_.kernel().local.storage_size() : 0);
}

// Calls `visit(offset, size)` for the ranges that the lanes touched. It may leave out ranges that are defined.
template <class Visit>
void AccessTracker::for_each_range(const Accesses& accesses, const MemoryShadow& memory, Visit visit) const {
  const sim::ResolvedObject& object = accesses.object;
  const std::uint64_t size = accesses.op.access.used_size;
  const std::uint64_t lane_stride = object.space == ptx::Space::local ? shadows_.kernel().local.storage_size() : 0;
  const sim::AccessShape* shape = lane_stride == 0 ? accesses.shape : nullptr;
  if (shape == nullptr) {
    return for_each_lane(accesses.lanes, [&](unsigned lane) {
      visit(object.storage_offset + lane * lane_stride + accesses.offsets[lane], size);
    });
  }
  const std::uint64_t lowest = object.storage_offset + accesses.offsets.origin();
  if (shape->pattern != Accesses::kScattered) return visit(lowest, shape->highest + size);
  if (memory.is_in_defined_pages(lowest, shape->highest + size)) return;
  shape->for_each_run([&](unsigned lane, unsigned count) { visit(lowest + shape->distances[lane], count * size); });
}

// The fast path, for an access that moves no undefined bit. Returns false for any other access.
[[gnu::always_inline]] inline bool AccessTracker::follow_if_defined(const Accesses& accesses, MemoryShadow* memory) {
  const Op& op = accesses.op;
  WarpShadows* shadows = accesses.warp.is_watched() ? &shadows_.of(accesses.warp) : nullptr;
  if (shadows != nullptr &&
      ((shadows->undefined_addresses | shadows->registers.undefined_sources(op)) & accesses.lanes) != 0)
    return false;
  if (memory != nullptr && !memory->is_all_defined()) {
    if (op.access.kind == ptx::Access::kStore) {
      for_each_range(accesses, *memory,
                     [&](std::uint64_t offset, std::uint64_t size) { memory->define(offset, size); });
      return true;
    }
    bool is_defined = true;
    for_each_range(accesses, *memory,
                   [&](std::uint64_t offset, std::uint64_t size) { is_defined &= memory->is_defined(offset, size); });
    if (!is_defined) return false;
  }
  if (shadows != nullptr)
    for_each_element(op, /*results=*/true,
                     [&](RegisterRef reg, unsigned) { shadows->registers.define(reg, accesses.lanes); });
  return true;
}

// `skip` counts from the first byte that the lane uses.
Shadow AccessTracker::read(const Accesses& accesses, const MemoryShadow& memory, unsigned lane, unsigned skip,
                           unsigned size) {
  Shadow shadow = memory.read(offset_of(accesses, lane) + skip, size);
  if (shadow && shadow.provenance.origin == Provenance::kNeverRead)
    shadow.provenance = origins_.of_load(accesses, lane);
  return shadow;
}

void AccessTracker::load(const Accesses& accesses, const MemoryShadow* memory, unsigned lane) {
  const ptx::Access& access = accesses.op.access;
  Warp& warp = accesses.warp;
  Shadow address = warp.is_watched() ? shadows_.of(warp).address(lane) : Shadow{};
  address.provenance.is_computed = true;
  const unsigned size = std::min(access.type.size, 8U);
  for_each_element(accesses.op, /*results=*/true, [&](RegisterRef reg, unsigned start) {
    const unsigned first = std::max(start, access.used_offset);
    const unsigned end = std::min(start + size, access.used_offset + access.used_size);
    Shadow shadow;
    if (memory != nullptr && first < end)
      shadow = read(accesses, *memory, lane, first - access.used_offset, end - first);
    shadow.bits <<= 8 * (first - start) % 64;
    shadow = as_loaded(shadow, size);
    if (access.type.kind == ptx::Type::kSigned && reg.size > size) shadow = with_sign_extended(shadow, size);
    if (address) shadow = {all_bits_of(reg), address.provenance};
    if (shadow || warp.is_watched()) shadows_.set(warp, reg, lane, shadow);
  });
}

void AccessTracker::store(const Accesses& accesses, MemoryShadow* memory, unsigned lane) {
  const Op& op = accesses.op;
  Warp& warp = accesses.warp;
  const WarpShadows& shadows = shadows_.of(warp);
  const sim::ResolvedObject& object = accesses.object;
  const Shadow address = warp.is_watched() ? shadows.address(lane) : Shadow{};
  if (address) {
    if (object.space == ptx::Space::global) {
      report_address(warp.site(op, lane), address);
    } else {
      origins_.offer_cause(address.provenance);
    }
  }
  const unsigned size = std::min(op.access.type.size, 8U);
  bool has_defined_element = false;
  for_each_element(op, /*results=*/false, [&](RegisterRef reg, unsigned) {
    has_defined_element |= (~shadows.registers.get(reg, lane).bits & low_bits(8 * size)) != 0;
  });
  for_each_element(op, /*results=*/false, [&](RegisterRef reg, unsigned start) {
    Shadow shadow = as_stored(shadows.registers.get(reg, lane), size);
    if (op.access.kind == ptx::Access::kAtomic && memory != nullptr) {
      shadow = shadow_after_atomic(op, read(accesses, *memory, lane, start, size), shadow, warp.get(reg, lane));
    }
    if (shadow && object.space == ptx::Space::global) {
      if (has_defined_element || stores_aggregate(shadows_.kernel(), op)) shadow.provenance.may_be_padding = true;
      return global_.store_undefined(object, accesses.offsets[lane] + start, size, shadow);
    }
    if (memory != nullptr)
      return memory->write(offset_of(accesses, lane) + start, shadow ? size : op.access.type.size, shadow);
    if (shadow) origins_.lose_track(shadow.provenance, "the stack");
  });
}

}  // namespace warpdiff::checks::definedness
