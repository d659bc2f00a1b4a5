// PTX ISA, "Comparison and Selection Instructions", and their half-precision forms.
#include "devices/sim/instructions/narrow_floats.hpp"

namespace warpdiff::sim {
namespace {

using ptx::Type;

// A comparison is the set of relations for which it holds.
constexpr std::uint32_t kLess = kFirstFreeModeBit;
constexpr std::uint32_t kEqual = kLess << 1;
constexpr std::uint32_t kGreater = kLess << 2;
constexpr std::uint32_t kUnordered = kLess << 3;

// How the outcome is combined with the extra predicate operand: by xor, unless one of these is set.
constexpr std::uint32_t kAnd = kLess << 4;
constexpr std::uint32_t kOr = kLess << 5;

std::uint32_t take_relations(Decoder& d) {
  constexpr std::array<std::uint32_t, 6> kOrdered{kLess,  kLess | kEqual,  kGreater, kGreater | kEqual,
                                                  kEqual, kLess | kGreater};
  if (const auto index = d.take_one_of({"lt", "le", "gt", "ge", "eq", "ne"})) return kOrdered[*index];
  if (const auto index = d.take_one_of({"lo", "ls", "hi", "hs"})) return kOrdered[*index];
  if (const auto index = d.take_one_of({"ltu", "leu", "gtu", "geu", "equ", "neu"})) {
    return kOrdered[*index] | kUnordered;
  }
  return d.expect_one_of({"num", "nan"}) == 0 ? kLess | kEqual | kGreater : kUnordered;
}

template <class T>
bool holds(Mode mode, T a, T b) {
  a = flushed(mode, a);
  b = flushed(mode, b);
  const std::uint32_t relation = (a < b ? kLess : 0) | (a == b ? kEqual : 0) | (a > b ? kGreater : 0);
  return mode.has(relation != 0 ? relation : kUnordered);
}

// Between integers, each comparison is one relation or its opposite.
template <class T, class Relation, std::uint32_t kRelation>
void compare_integers(const Op& op, Warp& warp, LaneMask lanes) {
  const T* a = warp.values<T>(op.registers[1]);
  const T* b = warp.values<T>(op.registers[2]);
  const LaneMask outcome = lanes_where([&](unsigned lane) { return Relation{}(a[lane], b[lane]); });
  warp.set_predicate(op.registers[0], lanes, Mode{op.mode}.has(kRelation) ? outcome : ~outcome);
}

template <class T>
Handler integer_comparison(Mode mode) {
  const bool on_equal = mode.has(kEqual);
  if (mode.has(kLess) == on_equal && mode.has(kGreater) == on_equal) throw Error("this comparison of integers");
  if (mode.has(kLess) == on_equal) return vectorised<compare_integers<T, std::greater<>, kGreater>>();
  if (mode.has(kGreater) == on_equal) return vectorised<compare_integers<T, std::less<>, kLess>>();
  return vectorised<compare_integers<std::make_unsigned_t<T>, std::equal_to<>, kEqual>>();
}

// In the general forms, the registers are the result, setp's second result, the two operands, and the extra predicate.
// For set, Op::offset has the bits of a true result, and Op::target has those for the upper half of a pair.
void write_outcome(const Op& op, Warp& warp, LaneMask lanes, LaneMask first, LaneMask second) {
  const Mode mode{op.mode};
  const LaneMask extra = warp.predicate(op.registers[4]);
  for (LaneMask* outcome : {&first, &second}) {
    if (mode.has(kAnd)) {
      *outcome &= extra;
    } else if (mode.has(kOr)) {
      *outcome |= extra;
    } else {
      *outcome ^= extra;
    }
  }
  if (op.registers[0].size == RegisterRef::kPredicateSize) {
    warp.set_predicate(op.registers[0], lanes, first);
    return warp.set_predicate(op.registers[1], lanes, second);
  }
  for_each_lane(lanes, [&](unsigned lane) {
    warp.set(op.registers[0], lane, (has_lane(first, lane) ? op.offset : 0) | (has_lane(second, lane) ? op.target : 0));
  });
}

template <class T>
void compare(const Op& op, Warp& warp, LaneMask lanes) {
  LaneMask outcome = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    outcome |= LaneMask{holds({op.mode}, warp.values<T>(op.registers[2])[lane], warp.values<T>(op.registers[3])[lane])}
               << lane;
  });
  write_outcome(op, warp, lanes, outcome, ~outcome);
}

void compare_halves(const Op& op, Warp& warp, LaneMask lanes) {
  const Mode mode{op.mode};
  const auto outcome_at = [&](unsigned shift) {
    LaneMask outcome = 0;
    for_each_lane(lanes, [&](unsigned lane) {
      const auto operand = [&](RegisterRef reg) { return half_operand(mode, warp.get(reg, lane) >> shift); };
      outcome |= LaneMask{holds(mode, operand(op.registers[2]), operand(op.registers[3]))} << lane;
    });
    return outcome;
  };
  const LaneMask low = outcome_at(0);
  write_outcome(op, warp, lanes, low, op.registers[2].size == 4 ? outcome_at(16) : ~low);
}

void decode_general(Decoder& d, Type type, std::uint8_t result_size) {
  const bool joins = d.take_flag("and", kAnd) || d.take_flag("or", kOr) || d.take("xor");
  d.expect_operands(joins ? 4 : 3);
  const ptx::Operand& result = d.operand(0);
  const bool is_pair = result.kind == ptx::Operand::kPair && result_size == RegisterRef::kPredicateSize;
  d.add_register(d.destination(is_pair ? result.items[0] : result, result_size));
  d.add_register(d.destination(is_pair ? result.items[1] : ptx::Operand::named("_"), RegisterRef::kPredicateSize));
  for (const std::size_t index : {1, 2})
    d.add_register(d.source(d.operand(index), type.size, type.kind == Type::kFloat));
  d.add_register(joins ? d.source(d.operand(3), RegisterRef::kPredicateSize)
                       : d.symbols().constant(0, RegisterRef::kPredicateSize));
  if (type.kind == Type::kOtherFloat) return with_halves(d, type, [&](auto) { d.emit(compare_halves); });
  const auto emit = [&]<class T>(T) { d.emit(compare<T>); };
  if (type.is_integer()) return with_integer(type, emit);
  with_float(type, emit);
}

void setp(Decoder& d) {
  d.op().role = Role::comparison;
  d.op().mode = take_relations(d);
  d.take_flag("ftz", kFlushToZero);
  const Type type = d.take_type();
  if (d.operand_count() != 3 || d.operand(0).kind == ptx::Operand::kPair || type.kind == Type::kOtherFloat) {
    return decode_general(d, type, RegisterRef::kPredicateSize);
  }
  if (type.is_integer()) {
    return with_integer(type, [&]<class T>(T) { emit_pure<bool, T, T>(d, integer_comparison<T>({d.op().mode})); });
  }
  with_float(type, [&]<class T>(T) { vectorwise(d, [](Mode mode, T a, T b) { return holds(mode, a, b); }); });
}

void set(Decoder& d) {
  d.op().mode = take_relations(d);
  d.take_flag("ftz", kFlushToZero);
  const Type result = d.take_type();
  const Type type = d.take_type();
  if (result.size > 4) throw unknown_type(result);
  const bool is_packed = type.name.ends_with("x2");
  std::uint32_t truth = 0;
  if (result.is_integer()) {
    truth = low_bits(is_packed ? 16 : 32);
  } else if (result.kind == Type::kFloat) {
    truth = std::bit_cast<std::uint32_t>(1.0F);
  } else {
    truth = narrowed(1, format_of(result), Rounding::to_even);
  }
  d.op().offset = truth;
  d.op().target = is_packed ? truth << 16 : 0;
  decode_general(d, type, result.size);
}

template <class Visit>
void with_selectable(Type type, Visit visit) {
  if (type.is_integer()) return with_unsigned(type, visit);
  with_float(type, visit);
}

void selp(Decoder& d) {
  with_selectable(d.take_type(),
                  [&]<class T>(T) { vectorwise(d, [](T a, T b, bool first) { return first ? a : b; }); });
}

void slct(Decoder& d) {
  with_selectable(d.take_type(), [&]<class T>(T) {
    if (d.expect_one_of({"s32", "f32"}) == 0) {
      return lanewise(d, [](T a, T b, std::int32_t c) { return c >= 0 ? a : b; });
    }
    d.take_flag("ftz", kFlushToZero);
    lanewise(d, [](Mode mode, T a, T b, float c) { return flushed(mode, c) >= 0 ? a : b; });
  });
}

}  // namespace

void add_comparison_opcodes(OpcodeTable& table) {
  table.insert({{"setp", setp}, {"set", set}, {"selp", selp}, {"slct", slct}});
}

}  // namespace warpdiff::sim
