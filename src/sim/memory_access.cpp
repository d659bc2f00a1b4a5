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
  if (!object->is_dynamic) return {object, object->begin, object->size, warp.shared() + object->storage_offset};
  return {object, object->begin, state.launch.dynamic_shared_bytes,
          warp.shared() + state.program.shared.storage_size()};
}

Target local_target(Warp& warp, Address address) {
  const PrivateSpace& local = warp.state().program.local;
  const PrivateObject* object = local.nearest(address);
  if (object == nullptr) return {};
  return {object, object->begin, object->size, warp.local(0) + object->storage_offset, local.storage_size()};
}

Target parameter_target(Warp& warp, const ptx::Access& access, Address address) {
  const PrivateObject* object = warp.state().program.addressed_parameters.nearest(address);
  if (object == nullptr || access.kind != ptx::Access::kLoad) return {};
  return {object, object->begin, object->size, warp.state().parameters.data() + object->storage_offset};
}

Target global_target(Warp& warp, const ptx::Access& access, Address address) {
  const auto& objects = warp.state().memory.objects();
  const GlobalObject* object = objects.containing(address, 1);
  if (object == nullptr) object = objects.nearest(address);
  if (object == nullptr) return {};
  const bool allowed = object->is_constant ? access.kind == ptx::Access::kLoad : access.space != Space::constant;
  return allowed ? Target{object, object->begin, object->size, object->storage.get()} : Target{};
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
  const bool is_inside = target.contains(address + op.access.used_offset, op.access.used_size);
  const bool is_aligned = address % op.access.size() == 0;
  if (is_inside && is_aligned) return true;
  std::optional<runtime::Extent> nearest;
  if (target.extent != nullptr) nearest = {target.begin, target.size, target.extent->name};
  const BadAccess bad{warp.site(op, lane), address, nearest ? &*nearest : nullptr};
  warp.state().announce(is_inside ? &Observer::on_misaligned_access : &Observer::on_stray_access, bad);
  return is_inside;
}

void decode_access(Decoder& decoder) {
  const std::optional<ptx::Access> access = ptx::access_of(decoder.instruction());
  if (!access || access->type.size > 8) throw Error("this form");
  Op& op = decoder.op();
  op.access = *access;

  decoder.take_space();
  decoder.take_type();
  decoder.take_one_of({"v2", "v4", "v8"});
  // Threads run one at a time, so every order holds already, and there are no caches to hint at.
  op.polls = decoder.take_one_of({"volatile", "relaxed", "acquire", "release", "acq_rel"}).has_value() ||
             access->kind == ptx::Access::kAtomic;
  decoder.take("weak");
  decoder.take_one_of({"cta", "gpu", "sys"});
  decoder.take("nc");
  if (decoder.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"}))
    op.polls = true;  // as inline asm, it is not hoisted
  decoder.take_one_of(
      {"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  decoder.take_one_of({"L2::64B", "L2::128B", "L2::256B"});

  const std::vector<ptx::Operand>& parts = decoder.operand(access->address_operand).items;
  if (parts.size() != 1) throw Error("this form of address");
  ptx::Operand base = parts[0];
  op.offset = base.kind == ptx::Operand::kName ? std::exchange(base.value, 0) : 0;
  const Storage* variable = decoder.symbols().find_storage(base.name);
  // The parameters of calls live in local memory (PTX ISA, "Device Function Parameters").
  const bool of_kernel = variable != nullptr ? variable->is_kernel_parameter : decoder.function().is_kernel;
  const auto home_of = [&](Space space) { return space == Space::param && !of_kernel ? Space::local : space; };
  op.access.space = home_of(access->space);
  if (variable != nullptr && access->space == Space::generic) {
    op.offset += static_cast<std::int64_t>(window_of(home_of(variable->variable->space)));
  }
  const std::optional<Row> base_register = decoder.symbols().find_register(base.name);
  decoder.add_row(decoder.source(base, base_register && base_register->size == 4 ? 4 : 8));
}

}  // namespace warpdiff::sim
