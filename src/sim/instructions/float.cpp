// PTX ISA, "Floating-Point Instructions": those that IEEE 754 defines exactly, rounded to nearest.
#include "sim/instructions/float_modes.hpp"

namespace warpdiff::sim {
namespace {

template <class T, class>
using Each = T;

// `Operation` takes as many operands as `Unused` has types.
template <class Operation, class... Unused>
void arithmetic(Decoder& d) {
  d.take("rn");
  take_float_modes(d);
  with_float(d.take_type(), [&]<class T>(T) {
    lanewise(d, [](Mode mode, Each<T, Unused>... operands) -> T {
      return finished<T>(mode, Operation{}(flushed(mode, operands)...));
    });
  });
}

template <class Operation>
constexpr Decode unary(Operation /*operation*/) {
  return arithmetic<Operation, void>;
}
template <class Operation>
constexpr Decode binary(Operation /*operation*/) {
  return arithmetic<Operation, void, void>;
}
template <class Operation>
constexpr Decode ternary(Operation /*operation*/) {
  return arithmetic<Operation, void, void, void>;
}

// A NaN loses to any number, and -0 is below +0.
template <class T>
T least(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

void copysign(Decoder& d) {
  with_float(d.take_type(),
             [&]<class T>(T) { lanewise(d, [](T sign, T value) { return std::copysign(value, sign); }); });
}

}  // namespace

void add_float_opcodes(OpcodeTable& table) {
  const Decode fused = ternary([](auto a, auto b, auto c) { return std::fma(a, b, c); });
  table.insert({
      {"add", binary([](auto a, auto b) { return a + b; })},
      {"sub", binary([](auto a, auto b) { return a - b; })},
      {"mul", binary([](auto a, auto b) { return a * b; })},
      {"div", binary([](auto a, auto b) { return a / b; })},
      {"min", binary([](auto a, auto b) { return least(a, b); })},
      {"max", binary([](auto a, auto b) { return -least(-a, -b); })},
      {"neg", unary([](auto a) { return -a; })},
      {"abs", unary([](auto a) { return std::fabs(a); })},
      {"rcp", unary([](auto a) { return 1 / a; })},
      {"sqrt", unary([](auto a) { return std::sqrt(a); })},
      {"fma", fused},
      {"mad", fused},
      {"copysign", copysign},
  });
}

}  // namespace warpdiff::sim
