#include "sim/memory_access.hpp"

#include <utility>

#include "sim/decoder.hpp"

namespace warpdiff::sim {
namespace {

using ptx::Space;

Target shared_target(Warp& warp, Address address) {
  const LaunchState& state = warp.state();
  const PrivateObject* object = state.program.shared.nearest(address);
  if (object == nullptr) return {};
  const std::size_t offset = object->is_dynamic ? state.program.shared.storage_size() : object->storage_offset;
  const std::size_t size = object->is_dynamic ? state.launch.dynamic_shared_bytes : object->size;
  return {object, object->begin, size, warp.shared() + offset, Space::shared, offset};
}

Target local_target(Warp& warp, Address address) {
  const PrivateSpace& local = warp.state().program.local;
  const PrivateObject* object = local.nearest(address);
  if (object == nullptr) return {};
  const std::size_t offset = object->is_dynamic ? local.storage_size() : object->storage_offset;
  const std::size_t size = object->is_dynamic ? warp.stack_size() : object->size;
  return {object,
          object->begin,
          size,
          warp.local(0) + offset,
          Space::local,
          offset,
          warp.local_stride(),
          false,
          object->is_dynamic || object->is_parameter};
}

Target parameter_target(Warp& warp, const ptx::Access& access, Address address) {
  const PrivateObject* object = warp.state().program.addressed_parameters.nearest(address);
  if (object == nullptr || access.kind != ptx::Access::kLoad) return {};
  return {object, object->begin, object->size, warp.state().parameters.data() + object->storage_offset,
          Space::constant};
}

Target global_target(Warp& warp, const ptx::Access& access, Address address) {
  const auto& objects = warp.state().memory.objects();
  const GlobalObject* object = objects.containing(address, 1);
  if (object == nullptr) object = objects.nearest(address);
  if (object == nullptr) return {};
  const bool allowed = object->is_constant ? access.kind == ptx::Access::kLoad : access.space != Space::constant;
  if (!allowed) return {};
  return {object,
          object->begin,
          object->size,
          object->storage.get(),
          object->is_constant ? Space::constant : Space::global,
          0,
          0,
          object->is_host_visible(),
          false,
          warp.state().memory.piece_near(*object, address)};
}

}  // namespace

Target find_target(Warp& warp, const ptx::Access& access, Address address) {
  const auto falls_in = [&](Space space) {
    return address - window_of(space) < kWindowSize && (access.space == space || access.space == Space::generic);
  };
  if (falls_in(Space::shared)) return shared_target(warp, address);
  if (falls_in(Space::local)) return local_target(warp, address);
  if (falls_in(Space::param)) return parameter_target(warp, access, address);
  return global_target(warp, access, address);
}

bool check_access(const Op& op, Warp& warp, unsigned lane, Address address, const Target& target) {
  const bool is_inside =
      target.contains(address + op.access.used_offset, op.is_widened_atomic ? 1 : op.access.used_size);
  const bool is_aligned = address % op.access.size() == 0;
  if (is_inside && is_aligned) return true;
  std::optional<runtime::Extent> nearest;
  if (target.extent != nullptr) nearest = {target.begin, target.size, target.extent->name};
  if (target.piece != nullptr) nearest = *target.piece;
  const BadAccess bad{warp.site(op, lane), warp, address, nearest ? &*nearest : nullptr};
  warp.state().announce(is_inside ? &Observer::on_misaligned_access : &Observer::on_stray_access, bad);
  return is_inside;
}

bool resolve_together(Accesses& accesses, LaneMask lanes) {
  const Op& op = accesses.op;
  const ptx::Access& access = op.access;
  Warp& warp = accesses.warp;
  if (lanes == 0) return true;
  const Target& target = accesses.target =
      find_target(warp, access, address_in(op, warp, std::countr_zero(lanes)) + access.used_offset);
  if (target.size < access.used_size || target.piece != nullptr) return false;

  const Address window = window_of(access.space);
  const Address in_window = window != 0 ? kWindowSize - 1 : ~Address{0};
  const Address shift = window + access.used_offset - target.begin;
  const std::uint64_t last = target.size - access.used_size;
  const auto add_all = [&, constant = static_cast<Address>(op.offset)](const auto* bases) {
    Address all_bits = 0;
    std::uint64_t beyond = 0;  // its top bit is set by an offset below 0 or above `last`
    const auto add = [&](unsigned lane) {
      const Address address = (bases[lane] + constant) & in_window;
      const std::uint64_t offset = accesses.offsets[lane] = address + shift;
      all_bits |= address;
      beyond |= offset | (last - offset);
    };
    if (lanes == kAllLanes) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane) add(lane);
    } else {
      for_each_lane(lanes, add);
    }
    return beyond >> 63 == 0 && (all_bits & (access.size() - 1)) == 0;
  };
  const Row base = op.rows[0];
  if (!(base.size == 4 ? add_all(warp.values<std::uint32_t>(base)) : add_all(warp.values<Address>(base)))) return false;
  accesses.lanes = lanes;
  return true;
}

bool resolve_lane(Accesses& accesses, unsigned lane) {
  const ptx::Access& access = accesses.op.access;
  const Address address = address_in(accesses.op, accesses.warp, lane);
  const Address first_used = address + access.used_offset;
  if (!accesses.target.contains(first_used, access.used_size) || address % access.size() != 0) {
    announce_accesses(accesses);
    accesses.target = find_target(accesses.warp, access, first_used);
    if (!check_access(accesses.op, accesses.warp, lane, address, accesses.target)) return false;
  }
  accesses.lanes |= LaneMask{1} << lane;
  accesses.offsets[lane] = first_used - accesses.target.begin;
  return true;
}

void announce_accesses(Accesses& accesses) {
  if (accesses.lanes == 0) return;
  LaunchState& state = accesses.warp.state();
  if (accesses.changed != 0 && accesses.target.space != Space::local) ++state.changes;
  state.announce(&Observer::on_access, accesses);
  accesses.lanes = accesses.changed = 0;
}

Ordering decode_ordering(Decoder& decoder, bool is_atomic) {
  enum : std::uint8_t { kRelaxed, kAcquire, kRelease, kBoth, kSequential, kVolatile };
  const auto order = decoder.take_one_of({"relaxed", "acquire", "release", "acq_rel", "sc", "volatile"});
  const auto scope = decoder.take_one_of({"cta", "cluster", "gpu", "sys", "gl"});
  decoder.take("weak");
  decoder.take("mmio");
  if (!order && !is_atomic) return {};
  const std::size_t given = order.value_or(kRelaxed);
  return {.scope = scope && *scope < 2 ? Scope::block : Scope::device,
          .acquires = given == kAcquire || given == kBoth || given == kSequential,
          .releases = given == kRelease || given == kBoth || given == kSequential,
          .is_volatile = given == kVolatile};
}

std::int64_t decode_address(Decoder& decoder, const ptx::Operand& address, Space space) {
  if (address.kind != ptx::Operand::kAddress || address.items.size() != 1) throw Error("this form of address");
  ptx::Operand base = address.items[0];
  std::int64_t offset = base.kind == ptx::Operand::kName ? std::exchange(base.value, 0) : 0;
  const Storage* variable = decoder.symbols().find_storage(base.name);
  if (variable != nullptr && space == Space::generic) {
    const bool is_of_call = variable->variable->space == Space::param && !variable->is_kernel_parameter;
    offset += static_cast<std::int64_t>(window_of(is_of_call ? Space::local : variable->variable->space));
  }
  const std::optional<Row> base_register = decoder.symbols().find_register(base.name);
  decoder.add_row(decoder.source(base, base_register && base_register->size == 4 ? 4 : 8));
  return offset;
}

void decode_access(Decoder& decoder) {
  const std::optional<ptx::Access> access = ptx::access_of(decoder.instruction());
  if (!access) throw Error("this form");
  Op& op = decoder.op();
  op.access = *access;

  decoder.take_space();
  decoder.take_type();
  decoder.take_one_of({"v2", "v4", "v8"});
  op.role = Role::access;
  op.ordering = decode_ordering(decoder, access->kind == ptx::Access::kAtomic);
  op.polls = op.ordering.scope != Scope::none;
  op.is_widened_atomic =
      op.polls && ptx::is_widened_atomic(decoder.symbols().module(), decoder.function(), decoder.instruction());
  decoder.take("nc");  // there are no caches to hint at
  if (decoder.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"}))
    op.polls = true;  // as inline asm, it is not hoisted
  decoder.take_one_of(
      {"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  decoder.take_one_of({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  decoder.take_one_of({"L2::64B", "L2::128B", "L2::256B"});
  if (decoder.take("L2::cache_hint")) decoder.drop_last_operand();

  const ptx::Operand& address = decoder.operand(access->address_operand);
  op.offset = decode_address(decoder, address, access->space);
  // The parameters of calls live in local memory (PTX ISA, "Device Function Parameters").
  const Storage* variable = decoder.symbols().find_storage(address.items[0].name);
  const bool of_kernel = variable != nullptr ? variable->is_kernel_parameter : decoder.function().is_kernel;
  if (access->space == Space::param && !of_kernel) op.access.space = Space::local;
}

}  // namespace warpdiff::sim
