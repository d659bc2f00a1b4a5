#include "devices/sim/instructions/vector_halves.hpp"

#include "devices/sim/instructions/half_bits.hpp"
#include "devices/sim/instructions/narrow_floats.hpp"

namespace warpdiff::sim {
namespace {

using U32 = std::uint32_t;
using HalfWords = std::array<U32, kWarpSize>;

constexpr U32 kBothSigns = 0x8000'8000;

// The operands of a * b + c, with one or two halves in each word.
struct HalfTerms {
  HalfWords a;
  HalfWords b;
  HalfWords c;
};

template <bool kIsBfloat>
[[gnu::always_inline]] inline float widened_half(U32 bits) {
  return std::bit_cast<float>(kIsBfloat ? bits << 16 : half_bits::from_f16(bits));
}

// The bits of an f32 sum that is rounded to odd, so that narrowing cannot mistake it for a tie.
[[gnu::always_inline]] inline U32 odd_sum(float a, float b) {
  const float sum = a + b;
  const float of_b = sum - a;
  const float lost = (a - (sum - of_b)) + (b - of_b);  // NaN if the sum is not finite
  const auto bits = std::bit_cast<U32>(sum);
  const U32 toward_zero = bits - ((bits ^ std::bit_cast<U32>(lost)) >> 31);
  return std::fabs(lost) > 0 ? toward_zero | 1 : bits;
}

// f32 holds every product of two f16, but not of two bf16. The sum must not overflow either.
[[gnu::always_inline]] inline bool is_exact_in_float(float a, float b, float c) {
  constexpr float kLarge = 0x1p126F;
  const float product = std::fabs(a * b);
  const bool has_zero = (static_cast<int>(a == 0) | static_cast<int>(b == 0)) != 0;
  const bool is_not_tiny = (static_cast<int>(product > 0x1p-110F) | static_cast<int>(has_zero)) != 0;
  return (static_cast<int>(is_not_tiny) & static_cast<int>(product < kLarge) &
          static_cast<int>(std::fabs(c) < kLarge)) != 0;
}

// Adds the results for the halves at `shift` to `results`.
template <bool kIsBfloat>
[[gnu::always_inline]] inline void compute_halves(const HalfTerms& terms, unsigned shift, LaneMask lanes,
                                                  HalfWords& results) {
  std::array<float, kWarpSize> a;
  std::array<float, kWarpSize> b;
  std::array<float, kWarpSize> c;
  HalfWords halves;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    a[lane] = widened_half<kIsBfloat>(terms.a[lane] >> shift);
    b[lane] = widened_half<kIsBfloat>(terms.b[lane] >> shift);
    c[lane] = widened_half<kIsBfloat>(terms.c[lane] >> shift);
    const U32 sum = odd_sum(a[lane] * b[lane], c[lane]);
    halves[lane] = kIsBfloat ? half_bits::to_bf16(sum) : half_bits::to_f16(sum);
  }
  if constexpr (kIsBfloat) {
    const LaneMask exact = lanes_where([&](unsigned lane) { return is_exact_in_float(a[lane], b[lane], c[lane]); });
    for_each_lane(lanes & ~exact,
                  [&](unsigned lane) { halves[lane] = half_result({kBfloat}, narrow_fma(a[lane], b[lane], c[lane])); });
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) results[lane] |= halves[lane] << shift;
}

template <bool kIsBfloat>
void compute_words(const HalfTerms& terms, unsigned width, LaneMask lanes, HalfWords& results) {
  for (unsigned shift = 0; shift < width; shift += 16) compute_halves<kIsBfloat>(terms, shift, lanes, results);
}

template <class T, HalfOperation kOperation>
void run_halves(const Op& op, Warp& warp, LaneMask lanes) {
  using enum HalfOperation;
  static const std::array kByType{vectorised<compute_words<false>>(), vectorised<compute_words<true>>()};
  constexpr bool kIsSum = kOperation == add || kOperation == sub;
  constexpr U32 kSignOfA = kOperation == addend_less_product ? kBothSigns : 0;
  constexpr U32 kSignOfC = kOperation == sub || kOperation == product_less_addend ? kBothSigns : 0;
  const bool is_bfloat = Mode{op.mode}.has(kBfloat);
  const U32 ones = is_bfloat ? 0x3f80'3f80 : 0x3c00'3c00;
  const T* a = warp.values<T>(op.registers[1]);
  const T* b = warp.values<T>(op.registers[2]);
  const T* c = warp.values<T>(op.registers[kIsSum ? 2 : 3]);
  HalfTerms terms;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    terms.a[lane] = a[lane] ^ kSignOfA;
    terms.b[lane] = kIsSum ? ones : b[lane];
    terms.c[lane] = kOperation == mul ? kBothSigns : c[lane] ^ kSignOfC;  // adding -0 changes nothing
  }
  HalfWords results{};
  kByType[is_bfloat ? 1 : 0](terms, kWidth<T>, lanes, results);
  write_each_lane<T>(warp, op.registers[0], lanes, [&](unsigned lane) { return static_cast<T>(results[lane]); });
}

template <class T>
Handler half_handler(HalfOperation operation) {
  using enum HalfOperation;
  const std::array handlers{vectorised<run_halves<T, add>>(),
                            vectorised<run_halves<T, sub>>(),
                            vectorised<run_halves<T, mul>>(),
                            vectorised<run_halves<T, fma>>(),
                            vectorised<run_halves<T, product_less_addend>>(),
                            vectorised<run_halves<T, addend_less_product>>()};
  return handlers.at(static_cast<std::size_t>(operation));
}

}  // namespace

Handler vector_half_handler(HalfOperation operation, unsigned size, Mode mode) {
  if (mode.has(kFlushToZero | kSaturate | kRelu)) return nullptr;
  return size == 2 ? half_handler<std::uint16_t>(operation) : half_handler<U32>(operation);
}

}  // namespace warpdiff::sim
