// cp.async, and the modifiers that lead to the other forms of cp.
#include "devices/sim/instructions/bulk_transfer.hpp"
#include "devices/sim/instructions/mbarrier.hpp"
#include "devices/sim/memory/memory_access.hpp"

namespace warpdiff::sim {
namespace {

using ptx::Access;
using ptx::Space;
using U32 = std::uint32_t;

// registers: the source address; the number of bytes to read, or a predicate that says to read none; and the loaded
// words. Two helper ops follow: a load of all words, and a load of one byte.
void load_and_pad(const Op& op, Warp& warp, LaneMask lanes) {
  const Op& load_all = (&op)[1];
  const Op& load_byte = (&op)[2];
  const unsigned size = load_all.access.size();
  LaneMask whole = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    const bool is_predicate = op.registers[1].size == RegisterRef::kPredicateSize;
    std::uint64_t count = size;
    if (!is_predicate) {
      count = warp.get(op.registers[1], lane);
    } else if (has_lane(warp.predicate(op.registers[1]), lane)) {
      count = 0;
    }
    if (count > size)
      return warp.stop_illegal(op, lane, fmt::format("a cp.async of {} bytes with a source size of {}", size, count));
    whole |= LaneMask{count == size} << lane;
    if (count == size) return;
    if (count != 0 && (warp.get(op.registers[0], lane) + load_all.offset) % size != 0)
      return warp.stop_illegal(op, lane, fmt::format("a cp.async whose source is not aligned to its {} bytes", size));
    std::array<U32, kBulkUnit / sizeof(U32)> words{};
    for (unsigned at = 0; at < count; ++at) {
      warp.set(load_byte.registers[0], lane, warp.get(op.registers[0], lane) + at);
      load_byte.run(load_byte, warp, LaneMask{1} << lane);
      words[at / sizeof(U32)] |= warp.get(load_byte.registers[1], lane) << 8 * (at % sizeof(U32));
    }
    for (unsigned word = 2; word < op.register_count; ++word) warp.set(op.registers[word], lane, words[word - 2]);
  });
  load_all.run(load_all, warp, whole);
}

// Returns whether a cache policy is the last operand.
bool take_cache_hints(Decoder& d) {
  d.take_one_of({"L2::64B", "L2::128B", "L2::256B"});
  return d.take("L2::cache_hint");
}

void copy_small(Decoder& d) {
  d.expect_one_of({"ca", "cg"});
  if (d.take_space() != Space::shared || d.take_space() != Space::global) throw Error("these state spaces");
  const std::size_t operands = d.operand_count() - (take_cache_hints(d) ? 1 : 0);
  const std::int64_t size = d.operand(2).value;
  if (size != 4 && size != 8 && size != 16) throw Error("copies of {} bytes", size);
  const AddressOperand to = address_operand(d, d.operand(0), Space::shared);
  const AddressOperand from = address_operand(d, d.operand(1), Space::global);
  const std::vector<RegisterRef> words = new_words(d, size);
  const auto emit_in_flight = [&](Access::Kind kind, Space space, AddressOperand address,
                                  std::span<const RegisterRef> registers) {
    d.op().ordering = {.completion = Completion::copy_group};
    emit_move(d, kind, space, address, registers);
  };
  const auto load_all = [&] { emit_in_flight(Access::kLoad, Space::global, from, words); };
  if (operands == 3 || (d.operand(3).kind == ptx::Operand::kInteger && d.operand(3).value == size)) {
    load_all();
  } else {
    const std::optional<RegisterRef> given = d.symbols().find_register(d.operand(3).name);
    d.add_register(from.base);
    d.add_register(d.source(d.operand(3), given ? given->size : sizeof(U32)));
    for (const RegisterRef word : words) d.add_register(as_result(word));
    d.emit(load_and_pad, Flow::fallible);
    emit_helper_ops(d, [&] {
      load_all();
      const RegisterRef byte = d.symbols().new_register(1);
      emit_in_flight(Access::kLoad, Space::global, {d.symbols().new_register(sizeof(Address)), from.offset},
                     {&byte, 1});
    });
  }
  emit_in_flight(Access::kStore, Space::shared, to, words);
}

// It only advises a cache.
void prefetch_bulk(Decoder& d) {
  d.expect_one_of({"L2"});
  d.expect_one_of({"global"});
  d.take("L2::cache_hint");
  if (!d.take("tensor")) return;
  d.expect_one_of({"1d", "2d", "3d", "4d", "5d"});
  d.take_one_of({"tile", "im2col"});
}

void copy_bulk(Decoder& d, bool reduces) {
  if (d.take("commit_group")) return emit_commit(d, Completion::bulk_group);
  if (d.take("wait_group"))
    return emit_wait(d, Completion::bulk_group, d.take("read") ? Role::async_wait_reads : Role::async_wait);
  if (d.take("prefetch")) return prefetch_bulk(d);
  if (d.take("tensor")) return decode_tensor_copy(d, reduces);
  decode_bulk_copy(d, reduces);
}

void cp(Decoder& d) {
  d.expect_one_of({"async"});
  if (d.take("bulk")) return copy_bulk(d, d.take("reduce"));
  if (d.take("commit_group")) return emit_commit(d, Completion::copy_group);
  if (d.take("wait_group")) return emit_wait(d, Completion::copy_group);
  if (d.take("wait_all")) return emit_wait(d, Completion::copy_group, Role::async_wait_all);
  if (!d.take("mbarrier")) return copy_small(d);
  d.expect_one_of({"arrive"});
  d.expect_one_of({"b64"});
  // Without .noinc, the instruction raises the pending count before it arrives, so the two cancel.
  const unsigned arrivals = d.take("noinc") ? 1 : 0;
  emit_copy_arrival(d, d.operand(0), d.take_space(), arrivals);
}

}  // namespace

void add_async_copy_opcodes(OpcodeTable& table) { table.insert({"cp", cp}); }

}  // namespace warpdiff::sim
