// What loads, stores and atomics have in common: an address, an ordering, and hints that change nothing.
#include <utility>

#include "devices/sim/decode/decoder.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {

using ptx::Space;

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
