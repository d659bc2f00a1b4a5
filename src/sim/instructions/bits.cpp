// PTX ISA, "Logic and Shift Instructions", and the instructions on bit fields.
#include <algorithm>
#include <functional>

#include "sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

template <class Operation>
void logic(Decoder& d) {
  const ptx::Type type = d.take_type();
  if (type.kind == ptx::Type::kPredicate) return lanewise(d, [](bool a, bool b) -> bool { return Operation{}(a, b); });
  with_unsigned(type, [&]<class T>(T) { lanewise(d, [](T a, T b) -> T { return Operation{}(a, b); }); });
}

void bit_not(Decoder& d) {
  const ptx::Type type = d.take_type();
  if (type.kind == ptx::Type::kPredicate) return lanewise(d, [](bool a) { return !a; });
  with_unsigned(type, [&]<class T>(T) { lanewise(d, [](T a) -> T { return ~a; }); });
}

// Shifts by the width or more are clamped.
void shl(Decoder& d) {
  with_unsigned(d.take_type(),
                [&]<class T>(T) { lanewise(d, [](T a, U32 by) -> T { return by < kWidth<T> ? a << by : 0; }); });
}

void shr(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T a, U32 by) -> T { return by < kWidth<T> ? a >> by : a < 0 ? static_cast<T>(-1) : 0; });
  });
}

void shf(Decoder& d) {
  constexpr U32 kRight = 1;
  constexpr U32 kClamp = 2;
  d.expect_one_of({"b32"});
  d.op().mode = d.expect_one_of({"l", "r"}) * kRight + d.expect_one_of({"wrap", "clamp"}) * kClamp;
  lanewise(d, [](Mode mode, U32 low, U32 high, U32 count) -> U32 {
    const U32 by = mode.has(kClamp) ? std::min(count, 32U) : count % 32;
    const U64 both = U64{high} << 32 | low;
    return mode.has(kRight) ? both >> by : both << by >> 32;
  });
}

void lop3(Decoder& d) {
  d.expect_one_of({"b32"});
  lanewise(d, [](U32 a, U32 b, U32 c, U32 table) {
    U32 result = 0;
    for (unsigned row = 0; row < 8; ++row) {
      if ((table >> row & 1) != 0)
        result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    }
    return result;
  });
}

void prmt(Decoder& d) {
  d.expect_one_of({"b32"});
  lanewise(d, [](U32 low, U32 high, U32 selectors) {
    U32 result = 0;
    for (unsigned place = 0; place < 4; ++place) {
      const U32 selector = selectors >> 4 * place;
      const auto byte = static_cast<std::int8_t>((U64{high} << 32 | low) >> 8 * (selector & 7));
      result |= U32{static_cast<std::uint8_t>((selector & 8) != 0 ? byte >> 7 : byte)} << 8 * place;
    }
    return result;
  });
}

void popc(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a) -> U32 { return std::popcount(a); }); });
}

void clz(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a) -> U32 { return std::countl_zero(a); }); });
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

void bfe(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T a, U32 start, U32 length) -> T {
      const U32 first = std::min(start & 0xff, kWidth<T>);
      const U32 count = std::min(length & 0xff, kWidth<T> - first);
      const U64 field = count == 0 ? 0 : static_cast<U64>(a) >> first & low_bits(count);
      const bool fills = std::is_signed_v<T> && (length & 0xff) != 0 && (a >> (first + count - 1) & 1) != 0;
      return fills ? field | ~low_bits(count) : field;
    });
  });
}

void bfi(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T field, T into, U32 start, U32 length) -> T {
      const U32 first = start & 0xff;
      if (first >= kWidth<T>) return into;
      const U64 mask = low_bits(length & 0xff) << first;
      return (into & ~mask) | (U64{field} << first & mask);
    });
  });
}

}  // namespace

void add_bit_opcodes(OpcodeTable& table) {
  table.insert({{"and", logic<std::bit_and<>>},
                {"or", logic<std::bit_or<>>},
                {"xor", logic<std::bit_xor<>>},
                {"not", bit_not},
                {"shl", shl},
                {"shr", shr},
                {"shf", shf},
                {"lop3", lop3},
                {"prmt", prmt},
                {"popc", popc},
                {"clz", clz},
                {"brev", brev},
                {"bfind", bfind},
                {"bfe", bfe},
                {"bfi", bfi}});
}

}  // namespace warpdiff::sim
