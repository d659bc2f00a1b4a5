// PTX ISA, "Half Precision Floating-Point Instructions": f16, bf16 and their pairs.
#include <functional>

#include "devices/sim/instructions/min_max.hpp"
#include "devices/sim/instructions/narrow_floats.hpp"
#include "devices/sim/instructions/vector_halves.hpp"

namespace warpdiff::sim {
namespace {

template <class Operation, class... Unused>
void apply(Decoder& d, Operation /*operation*/, std::optional<HalfOperation> on_vectors = {}) {
  d.take_flag("ftz", kFlushToZero);
  with_halves(d, d.take_type(), [&]<class T>(T) {
    if (const Handler handler = on_vectors ? vector_half_handler(*on_vectors, sizeof(T), {d.op().mode}) : nullptr)
      return emit_pure<T, Each<T, Unused>...>(d, handler);
    lanewise(d, [](Mode mode, Each<T, Unused>... operands) { return on_halves<T>(mode, Operation{}, operands...); });
  });
}

template <class Operation>
void unary(Decoder& d, Operation operation) {
  apply<Operation, void>(d, operation);
}

template <class Operation, HalfOperation kOnVectors>
void arithmetic(Decoder& d) {
  d.take("rn");
  d.take_flag("sat", kSaturate);
  apply<Operation, void, void>(d, {}, kOnVectors);
}

void fma(Decoder& d) {
  d.expect_one_of({"rn"});
  d.take_flag("sat", kSaturate);
  d.take_flag("relu", kRelu);
  const auto operation = [](double a, double b, double c) { return narrow_fma(a, b, c); };
  apply<std::decay_t<decltype(operation)>, void, void, void>(d, operation, HalfOperation::fma);
}

void neg(Decoder& d) { unary(d, std::negate<>{}); }

void abs(Decoder& d) {
  unary(d, [](double a) { return std::fabs(a); });
}

void min_or_max(Decoder& d) {
  take_min_max_modes(d);
  with_halves(d, d.take_type(), [&]<class T>(T) {
    lanewise(d, [](Mode mode, T a, T b) {
      const auto choose = [mode](double x, double y) { return min_or_max_of(mode, x, y); };
      return on_halves<T>(mode, choose, a, b);
    });
  });
}

void ex2(Decoder& d) {
  d.expect_one_of({"approx"});
  unary(d, [](double a) { return std::exp2(a); });
}

void tanh(Decoder& d) {
  d.expect_one_of({"approx"});
  unary(d, [](double a) { return std::tanh(a); });
}

}  // namespace

void add_half_opcodes(OpcodeTable& table) {
  table.insert({{"add", arithmetic<std::plus<>, HalfOperation::add>},
                {"sub", arithmetic<std::minus<>, HalfOperation::sub>},
                {"mul", arithmetic<std::multiplies<>, HalfOperation::mul>},
                {"fma", fma},
                {"neg", neg},
                {"abs", abs},
                {"min", min_or_max},
                {"max", min_or_max},
                {"ex2", ex2},
                {"tanh", tanh}});
}

}  // namespace warpdiff::sim
