#include "devices/sim/instructions/tile_product.hpp"

#include "devices/sim/execute/simd.hpp"
#include "devices/sim/instructions/tensor_sum.hpp"

namespace warpdiff::sim {
namespace {

constexpr unsigned kColumnsAtOnce = 8;
constexpr std::size_t kMaxFloatDepth = 32;

constexpr std::uint32_t kSingleSign = 0x8000'0000;
constexpr std::uint32_t kSingleExponent = 0x7f80'0000;
constexpr std::uint32_t kSingleFraction = 23;

constexpr std::uint32_t bits_of_power(int exponent) { return static_cast<std::uint32_t>(exponent + 127) << 23; }

// Arithmetic in f32 is exact where it matters, as long as the largest term of a sum lies between these.
constexpr std::uint32_t kLeastFastTerm = bits_of_power(-100);
constexpr std::uint32_t kLargestFastTerm = bits_of_power(100);
// The product of two factors of at least this size does not underflow.
constexpr std::uint32_t kLeastSafeFactor = bits_of_power(-60);

// With fp8 factors, the terms and their total keep far fewer bits than f32 has.
constexpr int kKeptBitsOfFp8 = 13;

int kept_bits_of(const WarpgroupForm& form) { return is_fp8(form.a) ? kKeptBitsOfFp8 : kKeptBits; }
int fraction_bits_of_total(const WarpgroupForm& form) { return is_fp8(form.a) ? kKeptBitsOfFp8 : kSingleFraction; }

// Turns the bits of an element into a float. It has no branch, so that a loop over elements vectorises.
class Widener {
 public:
  explicit Widener(MatrixElement element) {
    const Format format = format_of(element);
    sign_shift_ = 32 - format.width();
    magnitude_bits_ = element == MatrixElement::tf32 ? kTf32Bits & ~kSingleSign : format.nan();
    largest_ = format.largest();
    infinity_ = format.has_infinity ? largest_ + 1 : 0;
    shift_ = kSingleFraction - format.fraction_bits;
    factor_ = std::bit_cast<float>(bits_of_power(126 + format.least_exponent()));
    least_power_ = bits_of_power(format.least_exponent());
  }

  [[gnu::always_inline]] std::uint32_t value_of(std::uint32_t bits) const {
    const std::uint32_t magnitude = bits & magnitude_bits_;
    const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude << shift_) * factor_);
    const std::uint32_t not_finite = magnitude == infinity_ ? kSingleExponent : ~kSingleSign;
    return (magnitude > largest_ ? not_finite : finite) | (bits << sign_shift_ & kSingleSign);
  }

  // Two to the exponent that the value's encoding has. It is zero for zero, and infinite for what is not finite.
  [[gnu::always_inline]] std::uint32_t power_of(std::uint32_t value) const {
    const std::uint32_t power = value & kSingleExponent;
    const std::uint32_t least = (value & ~kSingleSign) != 0 ? least_power_ : 0;
    return power > least ? power : least;
  }

 private:
  unsigned sign_shift_;
  unsigned shift_;
  std::uint32_t magnitude_bits_;
  std::uint32_t largest_;
  std::uint32_t infinity_;
  std::uint32_t least_power_;
  float factor_;
};

// The bits of floats, in the order of the elements.
struct WideFactors {
  [[gnu::always_inline]] WideFactors(const std::vector<std::uint32_t>& elements, MatrixElement type, bool negates)
      : values(elements.size()), powers(elements.size()) {
    const Widener widener(type);
    const std::uint32_t sign = negates ? kSingleSign : 0;
    const std::uint32_t* __restrict from = elements.data();
    std::uint32_t* __restrict value = values.data();
    std::uint32_t* __restrict power = powers.data();
    std::uint32_t tiny = 0;
    for (std::size_t index = 0, count = elements.size(); index < count; ++index) {
      value[index] = widener.value_of(from[index]) ^ sign;
      power[index] = widener.power_of(value[index]);
      tiny |= power[index] - 1 < kLeastSafeFactor ? 1 : 0;
    }
    may_underflow = tiny != 0;
  }

  std::vector<std::uint32_t> values;
  std::vector<std::uint32_t> powers;
  bool may_underflow;
};

// Vectors are passed by reference, since their calling convention depends on the instruction set.
using EightFloats [[gnu::vector_size(32)]] = float;
using EightWords [[gnu::vector_size(32)]] = std::uint32_t;
using EightInts [[gnu::vector_size(32)]] = std::int32_t;
using EightDoubles [[gnu::vector_size(64)]] = double;
using EightLongs [[gnu::vector_size(64)]] = std::uint64_t;

// The sums of one row of A with eight adjacent columns of B.
template <unsigned kDepth>
class EightSums {
 public:
  [[gnu::always_inline]] EightSums(const ProductTile& tile, const WideFactors& a, const WideFactors& b, unsigned row)
      : a_values_(&a.values[std::size_t{row} * kDepth]), a_powers_(&a.powers[std::size_t{row} * kDepth]), b_(b) {
    for (unsigned k = 0; k < kDepth; ++k) rows_of_b_[k] = tile.positions[row * kDepth + k] * tile.form.columns;
  }

  // Raises `top` to the power of the largest product. A NaN counts as larger than any number.
  [[gnu::always_inline]] void align(unsigned column, EightWords& top) const {
    const std::uint32_t* powers = b_.powers.data() + column;
    for (unsigned k = 0; k < kDepth; ++k) {
      EightFloats of_b;
      std::memcpy(&of_b, powers + rows_of_b_[k], sizeof of_b);
      const auto power = reinterpret_cast<EightWords>(of_b * std::bit_cast<float>(a_powers_[k]));
      top = power > top ? power : top;
    }
  }

  // The sum of the terms, each times `scale` and cut off to an integer. It may have 33 bits, so it is made in halves.
  [[gnu::always_inline]] void add(unsigned column, const EightFloats& addend, const EightFloats& scale,
                                  EightDoubles& total) const {
    const std::uint32_t* values = b_.values.data() + column;
    std::array<EightInts, 2> halves{__builtin_convertvector(addend * scale, EightInts), EightInts{}};
    for (unsigned pair = 0; pair < kDepth; pair += 2) {
      for (const unsigned half : {0, 1}) {
        EightFloats of_b;
        std::memcpy(&of_b, values + rows_of_b_[pair + half], sizeof of_b);
        halves[half] += __builtin_convertvector(of_b * std::bit_cast<float>(a_values_[pair + half]) * scale, EightInts);
      }
    }
    total = __builtin_convertvector(halves[0], EightDoubles) + __builtin_convertvector(halves[1], EightDoubles);
  }

 private:
  const std::uint32_t* a_values_;
  const std::uint32_t* a_powers_;
  const WideFactors& b_;
  std::array<std::uint32_t, kDepth> rows_of_b_;
};

// The bits of `total * unit` as f32, rounded toward zero.
[[gnu::always_inline]] inline void cut_to_singles(const EightDoubles& total, const EightFloats& unit, int fraction_bits,
                                                  EightWords& bits) {
  const EightLongs cut = reinterpret_cast<EightLongs>(total) & ~low_bits(52 - fraction_bits);
  bits = reinterpret_cast<EightWords>(__builtin_convertvector(reinterpret_cast<EightDoubles>(cut), EightFloats) * unit);
}

// The bits of `total * unit` as f16, rounded to even. Adding a large number and taking it away does the rounding.
[[gnu::always_inline]] inline void round_to_halves(const EightDoubles& total, const EightFloats& unit,
                                                   EightWords& bits) {
  constexpr std::uint64_t kDoubleExponent = std::uint64_t{0x7ff} << 52;
  constexpr std::uint32_t kHalfInfinity = 0x7c00;
  const EightDoubles exact = total * __builtin_convertvector(unit, EightDoubles);
  const auto power = reinterpret_cast<EightDoubles>(reinterpret_cast<EightLongs>(exact) & kDoubleExponent);
  const EightDoubles least = EightDoubles{} + 0x1p-14;
  const EightDoubles large = (power > least ? power : least) * 0x1.8p42;
  const auto single =
      reinterpret_cast<EightWords>(__builtin_convertvector(exact + large - large, EightFloats) * 0x1p-112F);
  const EightWords magnitude = (single & ~kSingleSign) >> 13;
  const EightWords infinity = EightWords{} + kHalfInfinity;
  bits = (magnitude < infinity ? magnitude : infinity) | (single & kSingleSign) >> 16;
}

// Eight accumulators as f32, and their powers as Widener gives them.
[[gnu::always_inline]] inline void read_addends(const std::uint32_t* sums, bool are_halves, const Widener& widener,
                                                EightWords& values, EightWords& powers) {
  std::memcpy(&values, sums, sizeof values);
  for (unsigned index = 0; are_halves && index < kColumnsAtOnce; ++index) values[index] = widener.value_of(sums[index]);
  const EightWords least =
      reinterpret_cast<EightWords>((values & ~kSingleSign) != 0) & bits_of_power(are_halves ? -14 : -126);
  powers = values & kSingleExponent;
  powers = powers > least ? powers : least;
}

template <unsigned kDepth>
void multiply_float_tile(ProductTile& tile) {
  const WarpgroupForm form = tile.form;
  const WideFactors a(tile.a, form.a, form.negates);
  const WideFactors b(tile.b, form.b, /*negates=*/false);
  // A largest term of zero means that all terms are zero, unless it has underflowed.
  const std::uint32_t zero_if_exact = a.may_underflow || b.may_underflow ? kLeastFastTerm : 0;
  const std::uint32_t kept = static_cast<std::uint32_t>(kept_bits_of(form)) << kSingleFraction;
  const int fraction_bits = fraction_bits_of_total(form);
  const bool has_halves = form.d == MatrixElement::f16;
  const Widener widener(form.d);
  const EightWords least = EightWords{} + kLeastFastTerm;
  for (unsigned row = 0; row < tile.rows; ++row) {
    const EightSums<kDepth> products(tile, a, b, row);
    for (unsigned column = 0; column < form.columns; column += kColumnsAtOnce) {
      std::uint32_t* sums = &tile.sums[row * form.columns + column];
      EightWords addend;
      EightWords top;
      read_addends(sums, has_halves, widener, addend, top);
      products.align(column, top);

      const EightInts is_slow = (top - kLeastFastTerm > kLargestFastTerm - kLeastFastTerm) & (top != zero_if_exact);
      const auto slow_words = std::bit_cast<std::array<std::uint64_t, 4>>(is_slow);
      if ((slow_words[0] | slow_words[1] | slow_words[2] | slow_words[3]) != 0) [[unlikely]] {
        for (unsigned index = 0; index < kColumnsAtOnce; ++index)
          sums[index] = float_sum_of_tile(tile, row, column + index);
        continue;
      }

      const EightWords unit = (top > least ? top : least) - kept;
      EightDoubles total;
      products.add(column, reinterpret_cast<EightFloats>(addend),
                   reinterpret_cast<EightFloats>(2 * bits_of_power(0) - unit), total);
      EightWords result;
      if (has_halves) {
        round_to_halves(total, reinterpret_cast<EightFloats>(unit), result);
      } else {
        cut_to_singles(total, reinterpret_cast<EightFloats>(unit), fraction_bits, result);
      }
      std::memcpy(sums, &result, sizeof result);
    }
  }
}

void multiply_integer_tile(ProductTile& tile) {
  const WarpgroupForm form = tile.form;
  const auto extend = [](std::vector<std::uint32_t>& elements, MatrixElement type) {
    if (type != MatrixElement::s8) return;
    for (std::uint32_t& element : elements) element = static_cast<std::uint32_t>(sign_extend(element, 8));
  };
  extend(tile.a, form.a);
  extend(tile.b, form.b);
  std::vector<std::uint32_t> products(form.columns);
  for (unsigned row = 0; row < tile.rows; ++row) {
    std::fill(products.begin(), products.end(), 0);
    for (unsigned index = row * tile.depth; index < (row + 1) * tile.depth; ++index) {
      const std::uint32_t a = tile.a[index];
      const std::uint32_t* b = &tile.b[std::size_t{tile.positions[index]} * form.columns];
      if (form.a == MatrixElement::b1) {
        for (unsigned column = 0; column < form.columns; ++column) products[column] += std::popcount(a & b[column]);
      } else {
        for (unsigned column = 0; column < form.columns; ++column) products[column] += a * b[column];
      }
    }
    std::uint32_t* sums = &tile.sums[std::size_t{row} * form.columns];
    for (unsigned column = 0; column < form.columns; ++column) {
      const std::int64_t sum = sign_extend(sums[column], 32) + sign_extend(products[column], 32);
      sums[column] = form.saturates ? std::clamp<std::int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
    }
  }
}

}  // namespace

std::uint32_t float_sum_of_tile(const ProductTile& tile, unsigned row, unsigned column) {
  const WarpgroupForm form = tile.form;
  std::array<TensorTerm, kMaxFloatDepth> a;
  std::array<TensorTerm, kMaxFloatDepth> b;
  for (unsigned k = 0; k < tile.depth; ++k) {
    const unsigned index = row * tile.depth + k;
    const double of_a = value_of(tile.a[index], form.a);
    a[k] = TensorTerm(form.negates ? -of_a : of_a, format_of(form.a));
    b[k] = TensorTerm(value_of(tile.b[tile.positions[index] * form.columns + column], form.b), format_of(form.b));
  }
  const double sum = tensor_sum(value_of(tile.sums[row * form.columns + column], form.d), format_of(form.d),
                                std::span(a).first(tile.depth), b, kept_bits_of(form));
  const auto bits = static_cast<std::uint32_t>(bits_of(sum, form.d));
  if (form.d == MatrixElement::f16 || std::isnan(sum)) return bits;
  return bits & ~low_bits(kSingleFraction - fraction_bits_of_total(form));
}

void multiply_tile(ProductTile& tile) {
  static const std::array kOfFloats{vectorised<multiply_float_tile<8>>(), vectorised<multiply_float_tile<16>>(),
                                    vectorised<multiply_float_tile<32>>()};
  static const auto kOfIntegers = vectorised<multiply_integer_tile>();
  (tile.form.d == MatrixElement::s32 ? kOfIntegers : kOfFloats.at(tile.depth / 16))(tile);
}

}  // namespace warpdiff::sim
