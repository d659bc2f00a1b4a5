// Each function has an estimate in double precision that vectorises, and whose relative error is below 2^-37. It rounds
// to the same float as the exact result does, unless it lies that close to the middle between two floats. Those lanes,
// and lanes for which there is no estimate, call the maths library.
#include "devices/sim/instructions/transcendental.hpp"

#include <numbers>

#include "devices/sim/instructions/float_modes.hpp"

namespace warpdiff::sim {
namespace {

// Adding this to a small number rounds it to an integer, which is then in the low bits of the sum.
constexpr double kRounder = 0x1.8p52;
constexpr float kLeastNormal = std::numeric_limits<float>::min();
constexpr float kLargest = std::numeric_limits<float>::max();

// The coefficients of a Taylor series: term(0), term(1) and so on.
template <std::size_t kCount, class Term>
constexpr std::array<double, kCount> series_of(Term term) {
  std::array<double, kCount> coefficients{};
  for (std::size_t index = 0; index < kCount; ++index) coefficients[index] = term(index);
  return coefficients;
}

constexpr double power_over_factorial(double base, std::size_t power) {
  double value = 1;
  for (std::size_t factor = 1; factor <= power; ++factor) value *= base / static_cast<double>(factor);
  return value;
}

constexpr double alternating(std::size_t index, double value) { return index % 2 == 0 ? value : -value; }

// Estrin's scheme: pairs of terms make a polynomial in the square, so fewer operations wait for each other.
template <std::size_t kCount>
[[gnu::always_inline]] inline double polynomial(const std::array<double, kCount>& coefficients, double x) {
  if constexpr (kCount == 1) {
    return coefficients[0];
  } else {
    std::array<double, (kCount + 1) / 2> pairs;
    pairs.back() = coefficients.back();
#pragma GCC unroll 8
    for (std::size_t pair = 0; pair < kCount / 2; ++pair)
      pairs[pair] = coefficients[2 * pair] + coefficients[2 * pair + 1] * x;
    return polynomial(pairs, x * x);
  }
}

// 2^x is power * (1 + excess).
struct Exponential {
  [[gnu::always_inline]] explicit Exponential(double x) {
    static constexpr auto kSeries =
        series_of<10>([](std::size_t index) { return power_over_factorial(std::numbers::ln2, index + 1); });
    const double rounded = x + kRounder;
    const double rest = x - (rounded - kRounder);
    power = std::bit_cast<double>((std::bit_cast<std::uint64_t>(rounded) + 1023) << 52);
    excess = rest * polynomial(kSeries, rest);
  }

  double power;
  double excess;
};

// Each of these has an `estimate` for the operands that it `covers`. There the result is zero or a normal float.
template <Transcendental kFunction>
struct Estimator;

template <>
struct Estimator<Transcendental::ex2> {
  static constexpr float kVanishes = -160;

  [[gnu::always_inline]] static bool covers(float x) { return x <= kVanishes || std::fabs(x) < 126; }
  [[gnu::always_inline]] static double estimate(float x) {
    const Exponential exponential(x > kVanishes ? x : kVanishes);
    return exponential.power + exponential.power * exponential.excess;
  }
};

template <>
struct Estimator<Transcendental::tanh> {
  [[gnu::always_inline]] static bool covers(float x) { return std::fabs(x) > 2 * kLeastNormal || x == 0; }
  [[gnu::always_inline]] static double estimate(float x) {
    constexpr float kSaturates = 20;
    const float magnitude = std::fabs(x) < kSaturates ? std::fabs(x) : kSaturates;
    const Exponential exponential(2 * std::numbers::log2e * magnitude);
    const double less_one = exponential.power * exponential.excess + (exponential.power - 1);
    return std::copysign(less_one / (less_one + 2), double{x});
  }
};

// The operand is a power of two times a mantissa near 1, whose logarithm is the series of 2 * atanh((m - 1) / (m + 1)).
template <>
struct Estimator<Transcendental::lg2> {
  [[gnu::always_inline]] static bool covers(float x) { return x >= kLeastNormal && x <= kLargest; }
  [[gnu::always_inline]] static double estimate(float x) {
    static constexpr auto kSeries =
        series_of<8>([](std::size_t index) { return 2 * std::numbers::log2e / static_cast<double>(2 * index + 1); });
    constexpr auto kLeastMantissa = std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2);
    const auto bits = std::bit_cast<std::uint32_t>(x);
    const std::int32_t exponent = static_cast<std::int32_t>(bits - kLeastMantissa) >> 23;
    const double mantissa = std::bit_cast<float>(bits - (static_cast<std::uint32_t>(exponent) << 23));
    const double ratio = (mantissa - 1) / (mantissa + 1);
    return exponent + ratio * polynomial(kSeries, ratio * ratio);
  }
};

// The sine of x plus so many quarter turns. The quarter turn is split in two, so that its multiples are precise enough.
template <std::uint64_t kQuarters>
struct SineEstimator {
  [[gnu::always_inline]] static bool covers(float x) {
    return std::fabs(x) > 2 * kLeastNormal && std::fabs(x) < 0x1p13F;
  }
  [[gnu::always_inline]] static double estimate(float x) {
    static constexpr auto kSine =
        series_of<7>([](std::size_t index) { return alternating(index, power_over_factorial(1, 2 * index + 1)); });
    static constexpr auto kCosine =
        series_of<8>([](std::size_t index) { return alternating(index, power_over_factorial(1, 2 * index)); });
    constexpr double kQuarterHigh = 0x1.921fb544p0;
    constexpr double kQuarterLow = 0x1.0b4611a626331p-34;
    const double rounded = x * (2 * std::numbers::inv_pi) + kRounder;
    const double whole = rounded - kRounder;
    const double rest = x - whole * kQuarterHigh - whole * kQuarterLow;
    const std::uint64_t quarters = std::bit_cast<std::uint64_t>(rounded) + kQuarters;
    const double sine = rest * polynomial(kSine, rest * rest);
    const double cosine = polynomial(kCosine, rest * rest);
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>((quarters & 1) != 0 ? cosine : sine) ^
                                 quarters >> 1 << 63);
  }
};

template <>
struct Estimator<Transcendental::sin> : SineEstimator<0> {};
template <>
struct Estimator<Transcendental::cos> : SineEstimator<1> {};

// Newton's method, from a first guess that is within 4%. Each step squares the error.
template <>
struct Estimator<Transcendental::rsqrt> {
  [[gnu::always_inline]] static bool covers(float x) { return x >= kLeastNormal && x <= kLargest; }
  [[gnu::always_inline]] static double estimate(float x) {
    const double half = 0.5 * x;
    const auto improved = [half](double y) __attribute__((always_inline)) { return y * (1.5 - half * y * y); };
    const double guess = std::bit_cast<float>(0x5f37'59dfU - (std::bit_cast<std::uint32_t>(x) >> 1));
    return improved(improved(improved(improved(guess))));
  }
};

// A double has 29 more bits than a float. In units of the last of them, an estimate is off by less than 2^16.
[[gnu::always_inline]] inline bool is_near_tie(double estimate) {
  constexpr std::uint32_t kTie = 1 << 28;
  constexpr std::uint32_t kMargin = 1 << 17;
  const auto low_bits = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(estimate));
  return ((low_bits - (kTie - kMargin)) & (2 * kTie - 1)) < 2 * kMargin;
}

template <Transcendental kFunction>
void run_transcendental(const Op& op, Warp& warp, LaneMask lanes) {
  const float* operands = warp.values<float>(op.registers[1]);
  std::array<double, kWarpSize> estimates;
  WARPDIFF_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kWarpSize; ++lane) estimates[lane] = Estimator<kFunction>::estimate(operands[lane]);
  std::array<float, kWarpSize> results;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) results[lane] = static_cast<float>(estimates[lane]);
  const LaneMask covered = lanes_where([=](unsigned lane) { return Estimator<kFunction>::covers(operands[lane]); });
  const LaneMask near_tie = lanes_where([&](unsigned lane) { return is_near_tie(estimates[lane]); });
  for_each_lane(lanes & (~covered | near_tie),
                [&](unsigned lane) { results[lane] = transcendental_of(kFunction, {op.mode}, operands[lane]); });
  write_each_lane<float>(warp, op.registers[0], lanes, [&](unsigned lane) { return results[lane]; });
}

}  // namespace

[[gnu::noinline]] float transcendental_of(Transcendental function, Mode mode, float operand) {
  const double x = flushed(mode, operand);
  const auto rounded = [mode](auto result) { return finished(mode, static_cast<float>(result)); };
  switch (function) {
    case Transcendental::ex2: return rounded(std::exp2(x));
    case Transcendental::lg2: return rounded(std::log2(x));
    case Transcendental::sin: return rounded(std::sin(x));
    case Transcendental::cos: return rounded(std::cos(x));
    case Transcendental::tanh: return rounded(std::tanh(x));
    default: return rounded(1 / std::sqrt(static_cast<long double>(x)));
  }
}

Handler transcendental_handler(Transcendental function) {
  using enum Transcendental;
  const std::array handlers{vectorised<run_transcendental<ex2>>(),  vectorised<run_transcendental<lg2>>(),
                            vectorised<run_transcendental<sin>>(),  vectorised<run_transcendental<cos>>(),
                            vectorised<run_transcendental<tanh>>(), vectorised<run_transcendental<rsqrt>>()};
  return handlers.at(static_cast<std::size_t>(function));
}

}  // namespace warpdiff::sim
