// PTX ISA, "Logic and Shift Instructions", and the instructions on bit fields.
#include <algorithm>
#include <functional>

#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

template <class Operation>
void logic(Decoder& d) {
  const ptx::Type type = d.take_type();
  if (type.kind == ptx::Type::kPredicate) return maskwise<Operation, bool, bool>(d);
  with_unsigned(type, [&]<class T>(T) { vectorwise(d, [](T a, T b) -> T { return Operation{}(a, b); }); });
}

void bit_not(Decoder& d) {
  const ptx::Type type = d.take_type();
  if (type.kind == ptx::Type::kPredicate) return maskwise<std::bit_not<>, bool>(d);
  with_unsigned(type, [&]<class T>(T) { vectorwise(d, [](T a) -> T { return ~a; }); });
}

void cnot(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a) -> T { return a == 0 ? 1 : 0; }); });
}

// Shifts by the width or more are clamped.
void shl(Decoder& d) {
  with_unsigned(d.take_type(),
                [&]<class T>(T) { vectorwise(d, [](T a, U32 by) -> T { return by < kWidth<T> ? a << by : 0; }); });
}

void shr(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    vectorwise(d, [](T a, U32 by) -> T {
      const T sign_fill = a < 0 ? static_cast<T>(-1) : 0;
      return by < kWidth<T> ? a >> by : sign_fill;
    });
  });
}

constexpr U32 kClamp = 2;

U32 limited_count(Mode mode, U32 count) { return mode.has(kClamp) ? std::min(count, 32U) : count % 32; }

void shf(Decoder& d) {
  constexpr U32 kRight = 1;
  d.expect_one_of({"b32"});
  d.op().mode = d.expect_one_of({"l", "r"}) * kRight + d.expect_one_of({"wrap", "clamp"}) * kClamp;
  vectorwise(d, [](Mode mode, U32 low, U32 high, U32 count) -> U32 {
    const U32 by = limited_count(mode, count);
    const U64 both = U64{high} << 32 | low;
    return mode.has(kRight) ? both >> by : both << by >> 32;
  });
}

[[gnu::always_inline]] inline U32 apply_truth_table(U32 a, U32 b, U32 c, U32 table) {
  const auto choose = [](U32 by, U32 if_set, U32 if_clear) { return (by & if_set) | (~by & if_clear); };
  const auto by_c = [=](unsigned entry) { return choose(c, -(table >> (entry + 1) & 1), -(table >> entry & 1)); };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0)));
}

void lop3(Decoder& d) {
  const auto look_up = [](U32 a, U32 b, U32 c, U32 table) { return apply_truth_table(a, b, c, table); };
  d.expect_one_of({"b32"});
  const std::optional<std::size_t> join = d.take_one_of({"or", "and"});
  if (!join) return vectorwise(d, look_up);

  d.expect_operands(6);
  if (d.operand(0).kind != ptx::Operand::kPair) throw Error("the form without a predicate to set");
  RegisterRef word = d.destination(d.operand(0).items[0], sizeof(U32));
  d.add_register(word);
  for (const std::size_t index : {1, 2, 3, 4}) d.add_register(d.source(d.operand(index), sizeof(U32)));
  d.emit(handler_of(look_up));
  word.is_result = false;
  d.op().mode = *join;
  d.add_register(d.destination(d.operand(0).items[1], RegisterRef::kPredicateSize));
  d.add_register(word);
  d.add_register(d.source(d.operand(5), RegisterRef::kPredicateSize));
  d.emit(handler_of(
      [](Mode both, U32 bits, bool other) { return both.has(1) ? bits != 0 && other : bits != 0 || other; }));
}

U32 chosen_byte(U32 low, U32 high, U32 selector) {
  return ((selector & 4) != 0 ? high : low) >> 8 * (selector & 3) & 0xff;
}

[[gnu::always_inline]] inline U32 permuted(U32 low, U32 high, U32 selectors) {
  const auto at = [&](unsigned place) {
    const U32 selector = selectors >> 4 * place;
    const U32 byte = chosen_byte(low, high, selector);
    return ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * place;
  };
  return at(0) | at(1) | at(2) | at(3);
}

// A fast prmt for literal selectors that replicate no sign bit. Op::mode holds the selectors.
void permute_by_literal(const Op& op, Warp& warp, LaneMask lanes) {
  const auto at = [&](unsigned place) {
    const U32 selector = op.mode >> 4 * place;
    return [words = warp.values<U32>(op.registers[(selector & 4) != 0 ? 2 : 1]),
            shift = 8 * (selector & 3)](unsigned lane) { return words[lane] >> shift & 0xff; };
  };
  write_each_lane<U32>(warp, op.registers[0], lanes, [a = at(0), b = at(1), c = at(2), d = at(3)](unsigned lane) {
    return a(lane) | b(lane) << 8 | c(lane) << 16 | d(lane) << 24;
  });
}

void prmt(Decoder& d) {
  // Each mode stands for four sets of selectors.
  static constexpr std::array<std::array<U32, 4>, 6> kSelectors{{{0x3210, 0x4321, 0x5432, 0x6543},
                                                                 {0x5670, 0x6701, 0x7012, 0x0123},
                                                                 {0x0000, 0x1111, 0x2222, 0x3333},
                                                                 {0x3210, 0x3211, 0x3222, 0x3333},
                                                                 {0x0000, 0x1110, 0x2210, 0x3210},
                                                                 {0x1010, 0x3232, 0x1010, 0x3232}}};
  d.expect_one_of({"b32"});
  const auto named = d.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (!named && d.operand(3).kind == ptx::Operand::kInteger && (d.operand(3).value & 0x8888) == 0) {
    d.op().mode = static_cast<U32>(d.operand(3).value);
    return emit_pure<U32, U32, U32, U32>(d, vectorised<permute_by_literal>());
  }
  if (!named) return vectorwise(d, [](U32 low, U32 high, U32 selectors) { return permuted(low, high, selectors); });
  d.op().mode = *named;
  lanewise(d, [](Mode mode, U32 low, U32 high, U32 c) { return permuted(low, high, kSelectors[mode.bits][c % 4]); });
}

void popc(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a) -> U32 { return std::popcount(a); }); });
}

void clz(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a) -> U32 { return std::countl_zero(a); }); });
}

void brev(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T a) {
      T reversed = 0;
      for (unsigned bit = 0; bit < kWidth<T>; ++bit) reversed = reversed << 1 | (a >> bit & 1);
      return reversed;
    });
  });
}

void bfind(Decoder& d) {
  d.op().mode = d.take("shiftamt") ? 1 : 0;
  with_integer(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](Mode as_shift, T a) -> U32 {
      const U32 length = std::bit_width(static_cast<std::make_unsigned_t<T>>(a < 0 ? ~a : a));
      return length != 0 && as_shift.has(1) ? kWidth<T> - length : length - 1;
    });
  });
}

// The position of the `offset`th set bit, counting from `base`. A set bit at `base` itself counts as the first.
void fns(Decoder& d) {
  d.expect_one_of({"b32"});
  lanewise(d, [](U32 mask, U32 base, std::int32_t offset) -> U32 {
    if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
    std::int64_t left = std::abs(std::int64_t{offset});
    const U32 step = offset > 0 ? 1 : ~0U;
    for (U32 position = base; position < 32; position += step) {
      if ((mask >> position & 1) == 0) continue;
      --left;
      if (left == 0) return position;
    }
    return ~0U;
  });
}

// The ISA allows positions and lengths up to 255. Beyond that, a GPU's 32-bit forms read only the low byte.
template <class T>
U32 field_limit(U32 value) {
  return sizeof(T) == 8 ? value : value & 0xff;
}

void bfe(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    vectorwise(d, [](T a, U32 start, U32 length) -> T {
      const U32 first = std::min(field_limit<T>(start), kWidth<T>);
      const U32 count = std::min(field_limit<T>(length), kWidth<T> - first);
      const U64 field = count == 0 ? 0 : static_cast<U64>(a) >> first & low_bits(count);
      const bool fills = std::is_signed_v<T> && field_limit<T>(length) != 0 && (a >> (first + count - 1) & 1) != 0;
      return fills ? field | ~low_bits(count) : field;
    });
  });
}

void bfi(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T field, T into, U32 start, U32 length) -> T {
      const U32 first = field_limit<T>(start);
      if (first >= kWidth<T>) return into;
      const U64 mask = low_bits(field_limit<T>(length)) << first;
      return (into & ~mask) | (U64{field} << first & mask);
    });
  });
}

void bmsk(Decoder& d) {
  d.expect_one_of({"b32"});
  d.op().mode = d.expect_one_of({"wrap", "clamp"}) * kClamp;
  vectorwise(d, [](Mode mode, U32 start, U32 length) -> U32 {
    return ((U64{1} << limited_count(mode, length)) - 1) << limited_count(mode, start);
  });
}

void szext(Decoder& d) {
  constexpr U32 kSigned = 1;
  d.op().mode = d.expect_one_of({"u32", "s32"}) * kSigned + d.expect_one_of({"wrap", "clamp"}) * kClamp;
  lanewise(d, [](Mode mode, U32 a, U32 count) -> U32 {
    const U32 width = limited_count(mode, count);
    return mode.has(kSigned) && width != 0 ? sign_extend(a, width) : a & low_bits(width);
  });
}

}  // namespace

void add_bit_opcodes(OpcodeTable& table) {
  table.insert({{"and", logic<std::bit_and<>>},
                {"or", logic<std::bit_or<>>},
                {"xor", logic<std::bit_xor<>>},
                {"not", bit_not},
                {"cnot", cnot},
                {"bmsk", bmsk},
                {"szext", szext},
                {"shl", shl},
                {"shr", shr},
                {"shf", shf},
                {"lop3", lop3},
                {"prmt", prmt},
                {"popc", popc},
                {"clz", clz},
                {"brev", brev},
                {"bfind", bfind},
                {"fns", fns},
                {"bfe", bfe},
                {"bfi", bfi}});
}

}  // namespace warpdiff::sim
