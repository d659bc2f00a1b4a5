// PTX ISA, "Integer Arithmetic Instructions". Arithmetic that may overflow is done unsigned, where C++ defines it.
#include <algorithm>

#include "devices/sim/instructions/carry.hpp"
#include "devices/sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

using S32 = std::int32_t;
using S64 = std::int64_t;
using U32 = std::uint32_t;

template <class T>
using DoubleWidth = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 2, std::int32_t, std::conditional_t<sizeof(T) == 4, std::int64_t, __int128_t>>,
    std::conditional_t<sizeof(T) == 2, std::uint32_t, std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t>>>;

// Keeps a 16-bit value from being promoted to int.
template <class T>
auto wrapping(T value) {
  return static_cast<std::common_type_t<std::make_unsigned_t<T>, unsigned>>(value);
}

template <class T>
T high_half(T a, T b) {
  return static_cast<T>(DoubleWidth<T>{a} * DoubleWidth<T>{b} >> kWidth<T>);
}

S32 clamped(S64 value) { return static_cast<S32>(std::clamp<S64>(value, INT32_MIN, INT32_MAX)); }

// .sat and .relu exist only for .s32.
bool take_s32_form(Decoder& d, std::string_view modifier) {
  if (!d.take(modifier)) return false;
  d.expect_one_of({"s32"});
  return true;
}

S64 field_of(U32 bits, unsigned index, unsigned width, bool is_signed) {
  bits >>= index * width;
  return is_signed ? sign_extend(bits, width) : static_cast<S64>(bits & low_bits(width));
}

// Decodes the forms on two 16-bit halves. Returns false for any other type.
template <class Operation>
bool take_pair_form(Decoder& d, Operation /*operation*/) {
  constexpr U32 kSigned = 1;
  constexpr U32 kRelu = 2;
  if (!d.take_flag("s16x2", kSigned) && !d.take("u16x2")) return false;
  if (d.instruction().opcode != "add") d.take_flag("relu", kRelu);
  lanewise(d, [](Mode mode, U32 a, U32 b) {
    U32 result = 0;
    for (const unsigned index : {0, 1}) {
      const S64 half =
          Operation{}(field_of(a, index, 16, mode.has(kSigned)), field_of(b, index, 16, mode.has(kSigned)));
      if (half > 0 || !mode.has(kRelu)) result |= (half & 0xffff) << 16 * index;
    }
    return result;
  });
  return true;
}

void add(Decoder& d) {
  if (take_pair_form(d, [](S64 a, S64 b) { return a + b; })) return;
  if (d.instruction().has("cc")) return decode_with_carry(d);
  if (take_s32_form(d, "sat")) return lanewise(d, [](S32 a, S32 b) { return clamped(S64{a} + b); });
  with_unsigned(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a, T b) -> T { return a + b; }); });
}

void sub(Decoder& d) {
  if (d.instruction().has("cc")) return decode_with_carry(d);
  if (take_s32_form(d, "sat")) return lanewise(d, [](S32 a, S32 b) { return clamped(S64{a} - b); });
  with_unsigned(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a, T b) -> T { return a - b; }); });
}

void neg(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a) -> T { return -wrapping(a); }); });
}

void abs(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a) -> T { return a < 0 ? -wrapping(a) : a; }); });
}

enum ProductPart : std::uint8_t { kLow, kHigh, kWide };

void mul(Decoder& d) {
  const std::size_t part = d.expect_one_of({"lo", "hi", "wide"});
  const ptx::Type type = d.take_type();
  if (part == kLow) {
    return with_unsigned(type, [&]<class T>(T) { vectorwise(d, [](T a, T b) -> T { return wrapping(a) * b; }); });
  }
  with_integer(type, [&]<class T>(T) {
    const auto high = [](T a, T b) { return high_half(a, b); };
    if constexpr (sizeof(T) == 4) {  // common, since compilers divide by a constant this way
      if (part == kHigh) return vectorwise(d, high);
    }
    if (part == kHigh) return lanewise(d, high);
    if constexpr (sizeof(T) < 8) return vectorwise(d, [](T a, T b) { return DoubleWidth<T>{a} * DoubleWidth<T>{b}; });
    throw unknown_type(type);
  });
}

void mad(Decoder& d) {
  if (d.instruction().has("cc")) return decode_with_carry(d);
  const std::size_t part = d.expect_one_of({"lo", "hi", "wide"});
  if (part == kHigh && take_s32_form(d, "sat")) {
    return lanewise(d, [](S32 a, S32 b, S32 c) { return clamped(S64{high_half(a, b)} + c); });
  }
  const ptx::Type type = d.take_type();
  if (part == kLow) {
    return with_unsigned(type,
                         [&]<class T>(T) { vectorwise(d, [](T a, T b, T c) -> T { return wrapping(a) * b + c; }); });
  }
  with_integer(type, [&]<class T>(T) {
    if (part == kHigh) return lanewise(d, [](T a, T b, T c) -> T { return wrapping(high_half(a, b)) + c; });
    if constexpr (sizeof(T) < 8) {
      return vectorwise(d, [](T a, T b, DoubleWidth<T> c) -> DoubleWidth<T> {
        return wrapping(DoubleWidth<T>{a} * DoubleWidth<T>{b}) + c;
      });
    }
    throw unknown_type(type);
  });
}

constexpr U32 kUpper = 1;
constexpr U32 kFirstIsSigned = 2;
constexpr U32 kSecondIsSigned = 4;

void take_sign(Decoder& d, U32 flag) {
  const ptx::Type type = d.take_type();
  if (!type.is_integer() || type.size != 4) throw unknown_type(type);
  if (type.kind == ptx::Type::kSigned) d.op().mode |= flag;
}

U32 product24(Mode mode, U32 a, U32 b) {
  const S64 product = field_of(a, 0, 24, mode.has(kFirstIsSigned)) * field_of(b, 0, 24, mode.has(kFirstIsSigned));
  return static_cast<U32>(mode.has(kUpper) ? product >> 16 : product);
}

void mul24(Decoder& d) {
  d.op().mode = d.expect_one_of({"lo", "hi"}) * kUpper;
  take_sign(d, kFirstIsSigned);
  lanewise(d, [](Mode mode, U32 a, U32 b) { return product24(mode, a, b); });
}

void mad24(Decoder& d) {
  d.op().mode = d.expect_one_of({"lo", "hi"}) * kUpper;
  take_sign(d, kFirstIsSigned);
  if (d.op().mode == (kUpper | kFirstIsSigned) && d.take("sat")) {
    return lanewise(
        d, [](Mode mode, U32 a, U32 b, S32 c) { return clamped(S64{static_cast<S32>(product24(mode, a, b))} + c); });
  }
  lanewise(d, [](Mode mode, U32 a, U32 b, U32 c) { return product24(mode, a, b) + c; });
}

// dp4a and dp2a: the fields of the first operand, each times a byte of the second.
template <unsigned kFields>
void dot_product(Decoder& d) {
  if (kFields == 2) d.op().mode = d.expect_one_of({"lo", "hi"}) * kUpper;
  take_sign(d, kFirstIsSigned);
  take_sign(d, kSecondIsSigned);
  lanewise(d, [](Mode mode, U32 a, U32 b, U32 sum) {
    for (unsigned index = 0; index < kFields; ++index) {
      sum += field_of(a, index, 32 / kFields, mode.has(kFirstIsSigned)) *
             field_of(b, mode.has(kUpper) ? index + 2 : index, 8, mode.has(kSecondIsSigned));
    }
    return sum;
  });
}

void sad(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T a, T b, T c) -> T { return wrapping(std::max(a, b)) - wrapping(std::min(a, b)) + wrapping(c); });
  });
}

// The ISA leaves the result of a division by zero to the machine. It does not trap.
void div(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T a, T b) -> T {
      if (b == 0) return static_cast<T>(-1);
      return std::is_signed_v<T> && b == static_cast<T>(-1) ? -wrapping(a) : a / b;
    });
  });
}

void rem(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](T a, T b) -> T {
      if (b == 0) return static_cast<T>(-1);
      return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
    });
  });
}

void min(Decoder& d) {
  if (take_pair_form(d, [](S64 a, S64 b) { return std::min(a, b); })) return;
  if (take_s32_form(d, "relu")) return lanewise(d, [](S32 a, S32 b) -> S32 { return std::max(std::min(a, b), 0); });
  with_integer(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a, T b) -> T { return std::min(a, b); }); });
}

void max(Decoder& d) {
  if (take_pair_form(d, [](S64 a, S64 b) { return std::max(a, b); })) return;
  if (take_s32_form(d, "relu")) return lanewise(d, [](S32 a, S32 b) -> S32 { return std::max({a, b, 0}); });
  with_integer(d.take_type(), [&]<class T>(T) { vectorwise(d, [](T a, T b) -> T { return std::max(a, b); }); });
}

}  // namespace

void add_integer_opcodes(OpcodeTable& table) {
  table.insert({{"add", add},
                {"sub", sub},
                {"neg", neg},
                {"abs", abs},
                {"mul", mul},
                {"mad", mad},
                {"addc", decode_with_carry},
                {"subc", decode_with_carry},
                {"madc", decode_with_carry},
                {"mul24", mul24},
                {"mad24", mad24},
                {"dp4a", dot_product<4>},
                {"dp2a", dot_product<2>},
                {"sad", sad},
                {"div", div},
                {"rem", rem},
                {"min", min},
                {"max", max}});
}

}  // namespace warpdiff::sim
