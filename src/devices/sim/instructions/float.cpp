// PTX ISA, "Floating-Point Instructions". Where the ISA allows an approximation, the simulator gives the correctly
// rounded result.
#include <xmmintrin.h>

#include <functional>

#include "devices/sim/instructions/min_max.hpp"
#include "devices/sim/instructions/transcendental.hpp"
#include "devices/sim/instructions/vector_floats.hpp"

namespace warpdiff::sim {
namespace {

// The base of operations that are too slow to be computed for inactive lanes too.
struct SlowOperation {};

template <class Operation, class T, class... Unused>
constexpr auto kInLane =
    [](Mode mode, Each<T, Unused>... operands) -> T { return calculate(mode, Operation{}, operands...); };

template <class Operation, class... Unused>
void run_floats_with_mode(const Op& op, Warp& warp, LaneMask lanes) {
  const float* a = warp.values<float>(op.registers[1]);
  const float* b = warp.values<float>(op.registers[2]);
  const float* c = warp.values<float>(op.registers[3]);
  const auto operation = [=](const Flusher& flush, unsigned lane) {
    if constexpr (sizeof...(Unused) == 1) return Operation{}(flush(a[lane]));
    if constexpr (sizeof...(Unused) == 2) return Operation{}(flush(a[lane]), flush(b[lane]));
    if constexpr (sizeof...(Unused) == 3) return Operation{}(flush(a[lane]), flush(b[lane]), flush(c[lane]));
  };
  if (!write_floats(op, warp, lanes, operation)) [[unlikely]] {
    static const Handler kByLane = handler_of<HostRounding>(kInLane<Operation, float, Unused...>);
    kByLane(op, warp, lanes);
  }
}

// `Operation` takes as many operands as `Unused` has types.
template <class Operation, class... Unused>
void arithmetic(Decoder& d) {
  take_rounding(d);
  d.take_flag("ftz", kFlushToZero);
  with_float(d.take_type(), [&]<class T>(T) {
    if (sizeof(T) == sizeof(float)) d.take_flag("sat", kSaturate);
    if constexpr (!std::is_base_of_v<SlowOperation, Operation>) {
      if (d.op().mode == 0) {  // by far the commonest form; its loop tests no mode, so it vectorises
        return vectorwise(d, [](Each<T, Unused>... operands) -> T { return calculate({}, Operation{}, operands...); });
      }
    }
    if constexpr (!std::is_base_of_v<SlowOperation, Operation> && sizeof(T) == sizeof(float)) {
      emit_pure<T, Each<T, Unused>...>(d, vectorised<run_floats_with_mode<Operation, Unused...>>());
    } else {
      lanewise<HostRounding>(d, kInLane<Operation, T, Unused...>);
    }
  });
}

template <class Operation>
void unary(Decoder& d, Operation /*operation*/) {
  arithmetic<Operation, void>(d);
}

void fma(Decoder& d) {
  using Fused = decltype([](auto a, auto b, auto c) { return std::fma(a, b, c); });
  arithmetic<Fused, void, void, void>(d);
}

void div(Decoder& d) {
  if (!d.take("approx")) {
    d.take("full");
    return arithmetic<std::divides<>, void, void>(d);
  }
  d.take_flag("ftz", kFlushToZero);
  d.expect_one_of({"f32"});
  // div.approx multiplies by the reciprocal, which is flushed to zero for the largest divisors.
  vectorwise(d, [](Mode mode, float a, float b) {
    const Flusher flush(mode);
    const float scaled = flush(a) * std::copysign(0.0F, b);
    const float quotient = flush(a) / flush(b);
    return finished({}, flush(std::fabs(b) > 0x1p126F ? scaled : quotient));
  });
}

// The .approx.ftz.f64 forms read and write only the upper 32 bits.
template <class Operation>
void on_upper_word(Decoder& d, Operation /*operation*/) {
  d.take("ftz");
  d.take("f64");
  lanewise(d, [](double a) {
    const auto cut = [](double value) {
      if (std::isnan(value)) return std::bit_cast<double>(0x7fff'ffff'0000'0000);
      const std::uint64_t kept = std::fpclassify(value) == FP_SUBNORMAL ? 1ULL << 63 : ~low_bits(32);
      return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & kept);
    };
    return cut(Operation{}(std::bit_cast<double>(std::bit_cast<std::uint64_t>(a) & ~low_bits(32)), cut));
  });
}

bool is_upper_word_form(const Decoder& d) { return d.instruction().has("ftz") && d.instruction().has("f64"); }

void rcp(Decoder& d) {
  if (d.take("approx") && is_upper_word_form(d)) return on_upper_word(d, [](double a, auto cut) { return 1 / cut(a); });
  unary(d, [](auto a) { return 1 / a; });
}

struct Root : SlowOperation {
  auto operator()(auto a) const { return std::sqrt(a); }
};

struct InverseRoot : SlowOperation {
  template <class T>
  T operator()(T a) const {
    return static_cast<T>(1 / std::sqrt(static_cast<long double>(a)));
  }
};

// The compiler does not vectorise std::sqrt, which may set errno.
void run_float_roots(const Op& op, Warp& warp, LaneMask lanes) {
  const Flusher flush({op.mode});
  const float* operands = warp.values<float>(op.registers[1]);
  std::array<float, kWarpSize> roots;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) roots[lane] = flush(operands[lane]);
  for (unsigned lane = 0; lane < kWarpSize; lane += 4)
    _mm_storeu_ps(&roots[lane], _mm_sqrt_ps(_mm_loadu_ps(&roots[lane])));
  write_each_lane<float>(warp, op.registers[0], lanes, [&](unsigned lane) { return finished({}, roots[lane]); });
}

// Takes the modifiers of an f32 form that rounds to nearest and does not saturate. Takes nothing from another form.
bool take_plain_float_form(Decoder& d) {
  const auto is_plain = [](std::string_view modifier) {
    return modifier == "rn" || modifier == "ftz" || modifier == "f32";
  };
  if (!d.instruction().has("f32") || !std::ranges::all_of(d.modifiers_left(), is_plain)) return false;
  d.take("rn");
  d.take_flag("ftz", kFlushToZero);
  return d.take("f32");
}

void sqrt(Decoder& d) {
  d.take("approx");
  if (take_plain_float_form(d)) return emit_pure<float, float>(d, vectorised<run_float_roots>());
  unary(d, Root{});
}

void rsqrt(Decoder& d) {
  d.expect_one_of({"approx"});
  if (is_upper_word_form(d)) return on_upper_word(d, [](double a, auto cut) { return 1 / std::sqrt(cut(a)); });
  if (take_plain_float_form(d)) return emit_pure<float, float>(d, transcendental_handler(Transcendental::rsqrt));
  unary(d, InverseRoot{});
}

template <Transcendental kFunction>
void transcendental(Decoder& d) {
  d.expect_one_of({"approx"});
  d.expect_one_of({"f32"});
  d.take_flag("ftz", kFlushToZero);
  emit_pure<float, float>(d, transcendental_handler(kFunction));
}

void neg(Decoder& d) { unary(d, std::negate<>{}); }

void abs(Decoder& d) {
  unary(d, [](auto a) { return std::fabs(a); });
}

// Like `min_or_max_of` with no modifier, but without a branch.
template <class T, bool kIsMax>
T plain_min_or_max(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const auto a_bits = std::bit_cast<Bits>(a);
  const auto b_bits = std::bit_cast<Bits>(b);
  const auto if_equal = std::bit_cast<T>(kIsMax ? a_bits & b_bits : a_bits | b_bits);  // they may be two zeros
  const bool b_wins = kIsMax ? b > a : b < a;
  const T unless_equal = b_wins ? b : a;
  const T chosen = a == b ? if_equal : unless_equal;
  return calculate(
      {}, [](auto value) { return value; }, std::isnan(a) ? b : chosen);
}

template <bool kIsMax>
constexpr auto kFlushingMinOrMax = [](float a, float b) {
  const Flusher flush({kFlushToZero});
  return plain_min_or_max<float, kIsMax>(flush(a), flush(b));
};

void min_or_max(Decoder& d) {
  take_min_max_modes(d);
  with_float(d.take_type(), [&]<class T>(T) {
    if (d.op().mode == 0) return vectorwise(d, [](T a, T b) { return plain_min_or_max<T, false>(a, b); });
    if (d.op().mode == kGreatest) return vectorwise(d, [](T a, T b) { return plain_min_or_max<T, true>(a, b); });
    if constexpr (sizeof(T) == sizeof(float)) {
      if (d.op().mode == kFlushToZero) return vectorwise(d, kFlushingMinOrMax<false>);
      if (d.op().mode == (kFlushToZero | kGreatest)) return vectorwise(d, kFlushingMinOrMax<true>);
    }
    lanewise(d, [](Mode mode, T a, T b) -> T {
      return calculate(
          mode, [mode](auto x, auto y) { return min_or_max_of(mode, x, y); }, a, b);
    });
  });
}

void copysign(Decoder& d) {
  with_float(d.take_type(),
             [&]<class T>(T) { vectorwise(d, [](T sign, T value) { return std::copysign(value, sign); }); });
}

// The Mode is the set of classes that pass the test. The ISA counts zero as normal.
void testp(Decoder& d) {
  constexpr std::uint32_t kNormal = 1 << FP_NORMAL | 1 << FP_ZERO;
  constexpr std::uint32_t kFinite = kNormal | 1 << FP_SUBNORMAL;
  constexpr std::array<std::uint32_t, 6> kClasses{kFinite,     1 << FP_INFINITE, kFinite | 1 << FP_INFINITE,
                                                  1 << FP_NAN, kNormal,          1 << FP_SUBNORMAL};
  d.op().mode = kClasses[d.expect_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  with_float(d.take_type(),
             [&]<class T>(T) { lanewise(d, [](Mode classes, T a) { return classes.has(1 << std::fpclassify(a)); }); });
}

}  // namespace

void add_float_opcodes(OpcodeTable& table) {
  table.insert({{"add", arithmetic<std::plus<>, void, void>},
                {"sub", arithmetic<std::minus<>, void, void>},
                {"mul", arithmetic<std::multiplies<>, void, void>},
                {"fma", fma},
                {"mad", fma},
                {"div", div},
                {"rcp", rcp},
                {"sqrt", sqrt},
                {"rsqrt", rsqrt},
                {"ex2", transcendental<Transcendental::ex2>},
                {"lg2", transcendental<Transcendental::lg2>},
                {"sin", transcendental<Transcendental::sin>},
                {"cos", transcendental<Transcendental::cos>},
                {"tanh", transcendental<Transcendental::tanh>},
                {"neg", neg},
                {"abs", abs},
                {"min", min_or_max},
                {"max", min_or_max},
                {"copysign", copysign},
                {"testp", testp}});
}

}  // namespace warpdiff::sim
