// PTX ISA, "Integer Arithmetic Instructions". Arithmetic that may overflow is done unsigned, where C++ defines it.
#include <algorithm>

#include "sim/instructions/lanewise.hpp"

namespace warpdiff::sim {
namespace {

template <class T>
using Twice = std::conditional_t<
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
  return static_cast<T>(Twice<T>{a} * Twice<T>{b} >> kWidth<T>);
}

void add(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a, T b) -> T { return a + b; }); });
}

void sub(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a, T b) -> T { return a - b; }); });
}

void neg(Decoder& d) {
  with_unsigned(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a) -> T { return -wrapping(a); }); });
}

void abs(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a) -> T { return a < 0 ? -wrapping(a) : a; }); });
}

enum Half : std::uint8_t { kLow, kHigh, kWide };

void mul(Decoder& d) {
  const std::size_t half = d.expect_one_of({"lo", "hi", "wide"});
  const ptx::Type type = d.take_type();
  if (half == kLow) {
    return with_unsigned(type, [&]<class T>(T) { lanewise(d, [](T a, T b) -> T { return wrapping(a) * b; }); });
  }
  with_integer(type, [&]<class T>(T) {
    if (half == kHigh) return lanewise(d, [](T a, T b) { return high_half(a, b); });
    if constexpr (sizeof(T) < 8) return lanewise(d, [](T a, T b) { return Twice<T>{a} * Twice<T>{b}; });
    throw unknown_type(type);
  });
}

void mad(Decoder& d) {
  const std::size_t half = d.expect_one_of({"lo", "hi", "wide"});
  const ptx::Type type = d.take_type();
  if (half == kLow) {
    return with_unsigned(type,
                         [&]<class T>(T) { lanewise(d, [](T a, T b, T c) -> T { return wrapping(a) * b + c; }); });
  }
  with_integer(type, [&]<class T>(T) {
    if (half == kHigh) return lanewise(d, [](T a, T b, T c) -> T { return wrapping(high_half(a, b)) + c; });
    if constexpr (sizeof(T) < 8) {
      return lanewise(d, [](T a, T b, Twice<T> c) -> Twice<T> { return wrapping(Twice<T>{a} * Twice<T>{b}) + c; });
    }
    throw unknown_type(type);
  });
}

// The ISA leaves division by zero to the machine; it does not trap.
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
  with_integer(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a, T b) -> T { return std::min(a, b); }); });
}

void max(Decoder& d) {
  with_integer(d.take_type(), [&]<class T>(T) { lanewise(d, [](T a, T b) -> T { return std::max(a, b); }); });
}

}  // namespace

void add_integer_opcodes(OpcodeTable& table) {
  table.insert({{"add", add},
                {"sub", sub},
                {"neg", neg},
                {"abs", abs},
                {"mul", mul},
                {"mad", mad},
                {"div", div},
                {"rem", rem},
                {"min", min},
                {"max", max}});
}

}  // namespace warpdiff::sim
