// PTX ISA, "Extended-Precision Integer Arithmetic Instructions". registers: the result, the carry out, the carry in,
// and the operands. As on a GPU, a subtraction adds the complement, so the flag is set when it does not borrow.
#include "devices/sim/instructions/carry.hpp"

#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

enum CarryOperation : std::uint8_t { kAdd, kSubtract, kMultiplyLow, kMultiplyHigh, kMultiplyHighSigned };

void run_with_carry(const Op& op, Warp& warp, LaneMask lanes) {
  const unsigned width = 8 * op.registers[0].size;
  const LaneMask carries_in = warp.predicate(op.registers[2]);
  LaneMask carries_out = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    const auto factor = [&](RegisterRef reg) -> __uint128_t {
      const std::uint64_t bits = warp.get(reg, lane);
      return op.mode == kMultiplyHighSigned ? __int128_t{sign_extend(bits, width)} : __int128_t{bits};
    };
    __uint128_t first = factor(op.registers[3]);
    if (op.mode >= kMultiplyLow) first = first * factor(op.registers[4]) >> (op.mode == kMultiplyLow ? 0 : width);
    const std::uint64_t last = warp.get(op.registers[op.register_count - 1], lane);
    const __uint128_t sum = (first & low_bits(width)) + ((op.mode == kSubtract ? ~last : last) & low_bits(width)) +
                            (carries_in >> lane & 1);
    warp.set(op.registers[0], lane, static_cast<std::uint64_t>(sum));
    carries_out |= static_cast<LaneMask>(sum >> width) << lane;
  });
  warp.set_predicate(op.registers[1], lanes, carries_out);
}

}  // namespace

void decode_with_carry(Decoder& d) {
  const std::string& opcode = d.instruction().opcode;
  const ptx::Type type = d.take_type();
  if (!type.is_integer() || type.size < 4) throw unknown_type(type);
  CarryOperation operation = opcode.starts_with("sub") ? kSubtract : kAdd;
  if (opcode.starts_with("mad")) {
    const CarryOperation high = type.kind == ptx::Type::kSigned ? kMultiplyHighSigned : kMultiplyHigh;
    operation = d.expect_one_of({"lo", "hi"}) == 0 ? kMultiplyLow : high;
  }
  d.op().mode = operation;
  d.expect_operands(operation >= kMultiplyLow ? 4 : 3);
  Symbols& symbols = d.symbols();
  d.add_register(d.destination(d.operand(0), type.size));
  d.add_register(as_result(d.take("cc") ? symbols.carry_flag() : symbols.new_register(RegisterRef::kPredicateSize)));
  const LaneMask default_carry = operation == kSubtract ? kAllLanes : 0;
  d.add_register(opcode.ends_with('c') ? symbols.carry_flag()
                                       : symbols.constant(default_carry, RegisterRef::kPredicateSize));
  for (std::size_t index = 1; index < d.operand_count(); ++index) d.add_register(d.source(d.operand(index), type.size));
  d.emit(run_with_carry);
}

}  // namespace warpdiff::sim
