// PTX ISA, "mbarrier". Each operation is one access to the object's 8 bytes of shared memory, whose layout is opaque.
#include "devices/sim/instructions/mbarrier.hpp"

#include "devices/sim/instructions/lanewise.hpp"
#include "devices/sim/instructions/mbarrier_state.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

using U32 = std::uint32_t;

// Op::mode of an update. Op::target is its MbarrierUse::Action.
constexpr U32 kDrops = 1;
constexpr U32 kCompletesBytes = 2;
constexpr U32 kMustNotEndPhase = 4;

constexpr std::uint64_t kMostArrivals = (1 << 20) - 1;

// Calls `describe(use)` to fill in what happened, and announces it. Does nothing if the lanes' address is out of
// bounds.
template <class Describe>
void announce_mbarrier(MbarrierUse::Action action, const Op& op, Warp& warp, LaneMask lanes, Describe describe) {
  const Address address = address_in(op, warp, std::countr_zero(lanes));
  const ResolvedObject object = resolve_object(warp, op.access, address);
  if (object.space != ptx::Space::shared || !object.contains(address, sizeof(Mbarrier))) return;
  const std::uint64_t offset = address - object.begin;
  MbarrierUse use{.action = action,
                  .op = op,
                  .warp = warp,
                  .lanes = lanes,
                  .object = object,
                  .offset = offset,
                  .after = load_unaligned<Mbarrier>(object.storage + offset)};
  describe(use);
  warp.state().announce(&Observer::on_mbarrier, use);
}

std::set<const std::uint8_t*>& mbarriers_beside(const ResolvedObject& object, const Warp& warp) {
  return warp.state().blocks[object.block_slot].mbarriers;
}

// Ends the launch, and returns false, if the op may not use the lane's address as an mbarrier. An address out of
// bounds is left to the access.
bool check_mbarrier(const Op& op, Warp& warp, unsigned lane) {
  const Address address = address_in(op, warp, lane);
  const ResolvedObject object = resolve_object(warp, op.access, address);
  if (!object.contains(address, sizeof(Mbarrier))) return true;
  const bool is_init = op.access.kind == ptx::Access::kStore;
  const bool is_update = op.access.kind == ptx::Access::kAtomic;
  if (object.space != ptx::Space::shared) {
    warp.stop_illegal(op, lane, "an mbarrier that does not lie in shared memory");
  } else if (object.block_slot != warp.block_slot() && !is_update) {
    warp.stop_illegal(op, lane, "an initialisation of another block's mbarrier, or a wait at one");
  } else if (!is_init && !mbarriers_beside(object, warp).contains(object.storage + (address - object.begin)) &&
             !std::exchange(warp.state().stopped, true)) {
    announce_mbarrier(MbarrierUse::kUninitialised, op, warp, LaneMask{1} << lane, [](MbarrierUse&) {});
  }
  return !warp.state().stopped;
}

bool check_mbarriers(const Op& op, Warp& warp, LaneMask lanes) {
  std::optional<Address> checked;
  for (; lanes != 0; lanes &= lanes - 1) {
    const unsigned lane = std::countr_zero(lanes);
    const Address base = warp.get(op.registers[0], lane);
    if (std::exchange(checked, base) != base && !check_mbarrier(op, warp, lane)) return false;
  }
  return true;
}

// registers: the address. The checks are not told of it.
void run_inval(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    const Address address = address_in(op, warp, lane);
    const ResolvedObject object = resolve_object(warp, op.access, address);
    if (object.space == ptx::Space::shared && object.contains(address, sizeof(Mbarrier)))
      mbarriers_beside(object, warp).erase(object.storage + (address - object.begin));
  });
}

// registers: the address, and the count.
void run_init(const Op& op, Warp& warp, LaneMask lanes) {
  if (!check_mbarriers(op, warp, lanes)) return;
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    if (bytes == nullptr) return;
    const std::uint64_t count = warp.get(op.registers[1], lane);
    if (count > kMostArrivals) return warp.stop_illegal(op, lane, "more arrivals than an mbarrier can count");
    const Mbarrier fresh{.pending = count, .expected = count, .bytes = 0, .parity = 0};
    std::memcpy(bytes, &fresh, sizeof fresh);
    announce_mbarrier(MbarrierUse::kInit, op, warp, LaneMask{1} << lane,
                      [&](const MbarrierUse& use) { mbarriers_beside(use.object, warp).insert(bytes); });
  });
}

// registers: the address, a result for the earlier state, the number of arrivals, and the number of bytes.
void run_update(const Op& op, Warp& warp, LaneMask lanes) {
  if (!check_mbarriers(op, warp, lanes)) return;
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    if (bytes == nullptr) return warp.set(op.registers[1], lane, 0);
    auto barrier = load_unaligned<Mbarrier>(bytes);
    const std::uint64_t arrivals = warp.get(op.registers[2], lane);
    const auto given = static_cast<std::int64_t>(warp.get(op.registers[kMbarrierBytes], lane));
    const std::int64_t change = (op.mode & kCompletesBytes) != 0 ? -given : given;
    warp.set(op.registers[1], lane, std::bit_cast<std::uint64_t>(barrier));
    if (arrivals > barrier.pending) return warp.stop_illegal(op, lane, "more arrivals than the mbarrier expects");
    if (std::abs(barrier.bytes + change) >= kMbarrierBytesLimit)
      return warp.stop_illegal(op, lane, "more bytes than an mbarrier can count");
    barrier.bytes += change;
    barrier.pending -= arrivals;
    if ((op.mode & kDrops) != 0) barrier.expected -= arrivals;
    const bool ends_phase = barrier.pending == 0 && barrier.bytes == 0 && (arrivals != 0 || change != 0);
    if (ends_phase && (op.mode & kMustNotEndPhase) != 0)
      return warp.stop_illegal(op, lane, "an arrival with .noComplete that completes the phase of its mbarrier");
    if (op.target == MbarrierUse::kCopiedBytes || op.target == MbarrierUse::kCopyArrival) barrier.has_copies = 1;
    if (ends_phase) {
      barrier.may_be_late = barrier.has_copies;
      barrier.has_copies = 0;
      barrier.pending = barrier.expected;
      barrier.parity ^= 1;
    }
    std::memcpy(bytes, &barrier, sizeof barrier);
    announce_mbarrier(static_cast<MbarrierUse::Action>(op.target), op, warp, LaneMask{1} << lane,
                      [&](MbarrierUse& use) {
                        use.arrivals = arrivals;
                        use.bytes = change;
                        use.ends_phase = ends_phase;
                      });
  });
}

bool waits_by_parity(const Op& test) { return test.registers[2].size == sizeof(U32); }

std::uint64_t awaited_parity(const Op& test, Warp& warp, unsigned lane) {
  const std::uint64_t given = warp.get(test.registers[2], lane);
  return waits_by_parity(test) ? given & 1 : std::bit_cast<Mbarrier>(given).parity;
}

// The simulator's copies are done at once, but a GPU's take time. So the first test of a phase with copies fails, which
// shows a kernel that does not test again.
bool is_tested_too_early(const MbarrierUse& use) {
  if (use.after.may_be_late == 0) return false;
  Mbarrier tested = use.after;
  tested.may_be_late = 0;
  std::memcpy(use.object.storage + use.offset, &tested, sizeof tested);
  ++use.warp.state().changes;
  return true;
}

// Announces together the lanes that wait for the same thing. Returns those whose test comes too early.
LaneMask announce_waits(const Op& op, Warp& warp, LaneMask lanes) {
  LaneMask early = 0;
  const MbarrierUse::Action action = waits_by_parity(op) ? MbarrierUse::kWaitForParity : MbarrierUse::kWaitForState;
  while (lanes != 0) {
    const std::uint64_t base = warp.get(op.registers[0], std::countr_zero(lanes));
    const std::uint64_t parity = awaited_parity(op, warp, std::countr_zero(lanes));
    LaneMask alike = 0;
    for_each_lane(lanes, [&](unsigned lane) {
      alike |= LaneMask{warp.get(op.registers[0], lane) == base && awaited_parity(op, warp, lane) == parity} << lane;
    });
    announce_mbarrier(action, op, warp, alike, [&](MbarrierUse& use) {
      if (use.after.parity == parity) return;
      use.passes = !is_tested_too_early(use);
      if (!use.passes) early |= alike;
    });
    lanes &= ~alike;
  }
  return early;
}

// registers: the address, a predicate result for whether the phase is complete, and that phase's parity or a state
// taken in it.
void run_test(const Op& op, Warp& warp, LaneMask lanes) {
  if (!check_mbarriers(op, warp, lanes)) return warp.set_predicate(op.registers[1], lanes, 0);
  ++warp.state().waits;
  const LaneMask early = announce_waits(op, warp, lanes);
  LaneMask complete = 0;
  // A test that comes too early must acquire nothing, so it makes no access.
  for_each_access(op, warp, lanes & ~early, [&](unsigned lane, const std::uint8_t* bytes) {
    const bool passes = bytes == nullptr || load_unaligned<Mbarrier>(bytes).parity != awaited_parity(op, warp, lane);
    complete |= LaneMask{passes} << lane;
  });
  warp.set_predicate(op.registers[1], lanes, complete);
}

AddressOperand mbarrier_address(Decoder& d, const ptx::Operand& address, ptx::Space space) {
  AddressOperand parts = address_operand(d, address, space);
  parts.reaches_cluster = d.instruction().has("shared::cluster");
  return parts;
}

void begin_access(Decoder& d, ptx::Access::Kind kind, AddressOperand address, ptx::Space space) {
  Op& op = d.op();
  op.role = Role::access;
  op.access = {.kind = kind, .space = space, .type = *ptx::type_named("b64"), .used_size = sizeof(Mbarrier)};
  op.access.reaches_cluster = address.reaches_cluster;
  op.offset = address.offset;
  d.add_register(address.base);
}

void emit_update(Decoder& d, MbarrierUse::Action action, AddressOperand address, ptx::Space space, RegisterRef state,
                 RegisterRef arrivals, RegisterRef bytes) {
  begin_access(d, ptx::Access::kAtomic, address, space);
  for (const RegisterRef reg : {as_result(state), arrivals, bytes}) d.add_register(reg);
  d.op().target = action;
  d.emit(run_update, Flow::fallible);
}

RegisterRef count_register(Decoder& d, U32 count) { return d.symbols().constant(count, sizeof(U32)); }
RegisterRef unused_state(Decoder& d) { return d.symbols().new_register(sizeof(Mbarrier)); }

void mbarrier(Decoder& d) {
  enum : std::uint8_t { kInit, kInval, kPending, kExpect, kComplete, kArrive, kArriveDrop, kTest, kTry };
  const bool arrives = d.instruction().has("arrive") || d.instruction().has("arrive_drop");
  const bool expects_bytes = arrives && d.take("expect_tx");
  const std::size_t operation = d.expect_one_of(
      {"init", "inval", "pending_count", "expect_tx", "complete_tx", "arrive", "arrive_drop", "test_wait", "try_wait"});
  d.expect_one_of({"b64"});
  const ptx::Space space = d.take("shared::cluster") ? ptx::Space::shared : d.take_space();
  if (operation == kInval) {
    begin_access(d, ptx::Access::kLoad, mbarrier_address(d, d.operand(0), space), space);
    d.op().role = Role::none;
    return d.emit(run_inval);
  }
  if (operation == kPending) {
    return lanewise(d, [](std::uint64_t state) -> U32 { return std::bit_cast<Mbarrier>(state).pending; });
  }
  if (operation == kInit) {
    begin_access(d, ptx::Access::kStore, mbarrier_address(d, d.operand(0), space), space);
    d.add_register(d.source(d.operand(1), sizeof(U32)));
    return d.emit(run_init, Flow::fallible);
  }
  const bool is_relaxed = d.instruction().has("relaxed");
  const MemoryScope scope = d.instruction().has("cluster") ? MemoryScope::cluster : MemoryScope::block;
  decode_ordering(d, /*is_atomic=*/true);  // only takes the modifiers
  d.op().ordering = {.scope = scope, .acquires = operation >= kTest, .releases = arrives && !is_relaxed};
  if (operation >= kTest) {
    d.op().polls = true;
    begin_access(d, ptx::Access::kLoad, mbarrier_address(d, d.operand(1), space), space);
    d.add_register(d.destination(d.operand(0), RegisterRef::kPredicateSize));
    d.add_register(d.source(d.operand(2), d.take("parity") ? sizeof(U32) : sizeof(Mbarrier)));
    return d.emit(run_test);
  }
  if (!arrives) {
    d.op().mode = operation == kComplete ? kCompletesBytes : 0;
    return emit_update(d, MbarrierUse::kUpdate, mbarrier_address(d, d.operand(0), space), space, unused_state(d),
                       count_register(d, 0), d.source(d.operand(1), sizeof(U32)));
  }
  d.op().mode = operation == kArriveDrop ? kDrops : 0;
  d.take_flag("noComplete", kMustNotEndPhase);
  const RegisterRef given = d.operand_count() > 2 ? d.source(d.operand(2), sizeof(U32)) : count_register(d, 1);
  emit_update(d, MbarrierUse::kUpdate, mbarrier_address(d, d.operand(1), space), space,
              d.destination(d.operand(0), sizeof(Mbarrier)), expects_bytes ? count_register(d, 1) : given,
              expects_bytes ? given : count_register(d, 0));
}

}  // namespace

void emit_copy_arrival(Decoder& decoder, const ptx::Operand& address, ptx::Space space, unsigned arrivals) {
  decoder.op().ordering = {.scope = MemoryScope::block, .releases = true};
  decoder.op().mode = 0;
  emit_update(decoder, MbarrierUse::kCopyArrival, mbarrier_address(decoder, address, space), space,
              unused_state(decoder), count_register(decoder, arrivals), count_register(decoder, 0));
}

void emit_completed_bytes(Decoder& decoder, AddressOperand address, RegisterRef bytes) {
  decoder.op().ordering = {.scope = MemoryScope::cluster, .releases = true};
  decoder.op().mode = kCompletesBytes;
  emit_update(decoder, MbarrierUse::kCopiedBytes, address, ptx::Space::shared, unused_state(decoder),
              count_register(decoder, 0), bytes);
}

void emit_completed_bytes(Decoder& decoder, const ptx::Operand& address, RegisterRef bytes) {
  emit_completed_bytes(decoder, mbarrier_address(decoder, address, ptx::Space::shared), bytes);
}

void add_mbarrier_opcodes(OpcodeTable& table) { table.insert({"mbarrier", mbarrier}); }

}  // namespace warpdiff::sim
