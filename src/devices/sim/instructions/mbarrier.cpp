// PTX ISA, "mbarrier". Each operation is one access to the object's 8 bytes of shared memory, whose layout is opaque.
#include "devices/sim/instructions/mbarrier.hpp"

#include "devices/sim/instructions/lanewise.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

using U32 = std::uint32_t;

struct Mbarrier {
  std::uint64_t pending : 21;
  std::uint64_t expected : 21;
  std::int64_t bytes : 21;  // expected of asynchronous copies, and not yet completed
  std::uint64_t phase : 1;
};
static_assert(sizeof(Mbarrier) == 8);

constexpr U32 kDrops = 1;
constexpr U32 kCompletesBytes = 2;

// rows: the address, and the count.
void run_init(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    const std::uint64_t count = warp.get(op.rows[1], lane);
    const Mbarrier fresh{count, count, 0, 0};
    if (bytes != nullptr) std::memcpy(bytes, &fresh, sizeof fresh);
  });
}

// rows: the address, the state before, the count of arrivals, and that of bytes.
void run_update(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    if (bytes == nullptr) return warp.set(op.rows[1], lane, 0);
    auto barrier = load_unaligned<Mbarrier>(bytes);
    const std::uint64_t arrivals = warp.get(op.rows[2], lane);
    const auto transferred = static_cast<std::int64_t>(warp.get(op.rows[3], lane));
    warp.set(op.rows[1], lane, std::bit_cast<std::uint64_t>(barrier));
    if (arrivals > barrier.pending) return warp.stop_illegal(op, lane, "more arrivals than the mbarrier expects");
    barrier.bytes += (op.mode & kCompletesBytes) != 0 ? -transferred : transferred;
    barrier.pending -= arrivals;
    if ((op.mode & kDrops) != 0) barrier.expected -= arrivals;
    if (barrier.pending == 0 && barrier.bytes == 0 && (arrivals != 0 || transferred != 0)) {
      barrier.pending = barrier.expected;
      barrier.phase ^= 1;
    }
    std::memcpy(bytes, &barrier, sizeof barrier);
  });
}

// rows: the address, whether the phase is complete, and its parity or a state from it.
void run_test(const Op& op, Warp& warp, LaneMask lanes) {
  LaneMask complete = 0;
  for_each_access(op, warp, lanes, [&](unsigned lane, const std::uint8_t* bytes) {
    const std::uint64_t given = warp.get(op.rows[2], lane);
    const std::uint64_t phase = op.rows[2].size == sizeof(U32) ? given & 1 : std::bit_cast<Mbarrier>(given).phase;
    complete |= LaneMask{bytes == nullptr || load_unaligned<Mbarrier>(bytes).phase != phase} << lane;
  });
  warp.set_predicate(op.rows[1], lanes, complete);
}

void begin_access(Decoder& d, ptx::Access::Kind kind, const ptx::Operand& address, ptx::Space space) {
  Op& op = d.op();
  op.role = Role::access;
  op.access = {.kind = kind, .space = space, .type = *ptx::type_named("b64"), .used_size = sizeof(Mbarrier)};
  op.offset = decode_address(d, address, space);
}

void emit_update(Decoder& d, const ptx::Operand& address, ptx::Space space, Row state, Row arrivals, Row bytes) {
  begin_access(d, ptx::Access::kAtomic, address, space);
  for (const Row row : {as_result(state), arrivals, bytes}) d.add_row(row);
  d.emit(run_update, Flow::fallible);
}

Row count_row(Decoder& d, U32 count) { return d.symbols().constant(count, sizeof(U32)); }
Row unused_state(Decoder& d) { return d.symbols().new_row(sizeof(Mbarrier)); }

void mbarrier(Decoder& d) {
  enum : std::uint8_t { kInit, kInval, kPending, kExpect, kComplete, kArrive, kArriveDrop, kTest, kTry };
  const bool arrives = d.instruction().has("arrive") || d.instruction().has("arrive_drop");
  const bool expects_bytes = arrives && d.take("expect_tx");
  const std::size_t operation = d.expect_one_of(
      {"init", "inval", "pending_count", "expect_tx", "complete_tx", "arrive", "arrive_drop", "test_wait", "try_wait"});
  d.expect_one_of({"b64"});
  const ptx::Space space = d.take("shared::cluster") ? ptx::Space::shared : d.take_space();
  if (operation == kInval) return;
  if (operation == kPending) {
    return lanewise(d, [](std::uint64_t state) -> U32 { return std::bit_cast<Mbarrier>(state).pending; });
  }
  if (operation == kInit) {
    begin_access(d, ptx::Access::kStore, d.operand(0), space);
    d.add_row(d.source(d.operand(1), sizeof(U32)));
    return d.emit(run_init);
  }
  const bool is_relaxed = d.instruction().has("relaxed");
  Ordering& ordering = d.op().ordering = decode_ordering(d, /*is_atomic=*/true);
  ordering = {.scope = Scope::block, .acquires = operation >= kTest, .releases = arrives && !is_relaxed};
  if (operation >= kTest) {
    d.op().polls = true;
    begin_access(d, ptx::Access::kLoad, d.operand(1), space);
    d.add_row(d.destination(d.operand(0), Row::kPredicateSize));
    d.add_row(d.source(d.operand(2), d.take("parity") ? sizeof(U32) : sizeof(Mbarrier)));
    return d.emit(run_test);
  }
  if (!arrives) {
    d.op().mode = operation == kComplete ? kCompletesBytes : 0;
    return emit_update(d, d.operand(0), space, unused_state(d), count_row(d, 0), d.source(d.operand(1), sizeof(U32)));
  }
  d.take("noComplete");
  d.op().mode = operation == kArriveDrop ? kDrops : 0;
  const Row given = d.operand_count() > 2 ? d.source(d.operand(2), sizeof(U32)) : count_row(d, 1);
  emit_update(d, d.operand(1), space, d.destination(d.operand(0), sizeof(Mbarrier)),
              expects_bytes ? count_row(d, 1) : given, expects_bytes ? given : count_row(d, 0));
}

}  // namespace

void emit_copy_arrival(Decoder& decoder, const ptx::Operand& address, ptx::Space space, unsigned arrivals) {
  decoder.op().ordering = {.scope = Scope::block, .releases = true};
  decoder.op().mode = 0;
  emit_update(decoder, address, space, unused_state(decoder), count_row(decoder, arrivals), count_row(decoder, 0));
}

void emit_completed_bytes(Decoder& decoder, const ptx::Operand& address, Row bytes) {
  decoder.op().ordering = {.scope = Scope::block, .releases = true};
  decoder.op().mode = kCompletesBytes;
  emit_update(decoder, address, ptx::Space::shared, unused_state(decoder), count_row(decoder, 0), bytes);
}

void add_mbarrier_opcodes(OpcodeTable& table) { table.insert({"mbarrier", mbarrier}); }

}  // namespace warpdiff::sim
