// How the float types are laid out. Kept apart from the simulator's own tables, which are under test.
#pragma once

#include <cmath>
#include <optional>

#include "support/bytes.hpp"

namespace warpdiff::hardware {

struct FloatLayout {
  unsigned exponent_bits;
  unsigned fraction_bits;
  unsigned count;  // of values in a register

  unsigned width() const { return 1 + exponent_bits + fraction_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  std::uint64_t sign() const { return 1ULL << (width() - 1); }
  std::uint64_t infinity() const { return low_bits(exponent_bits) << fraction_bits; }
  std::uint64_t power_of_two(int exponent) const {
    return static_cast<std::uint64_t>(exponent + bias()) << fraction_bits;
  }

  // The value in the low bits of `bits`.
  double value_of(std::uint64_t bits) const {
    const std::uint64_t fraction = bits & low_bits(fraction_bits);
    const auto exponent = static_cast<int>((bits & infinity()) >> fraction_bits);
    const auto significand = static_cast<double>(exponent == 0 ? fraction : fraction | 1ULL << fraction_bits);
    double value = std::ldexp(significand, std::max(exponent, 1) - bias() - static_cast<int>(fraction_bits));
    if ((bits & infinity()) == infinity()) value = fraction == 0 ? INFINITY : NAN;
    return (bits & sign()) != 0 ? -value : value;
  }
};

inline std::optional<FloatLayout> layout_of(std::string_view type) {
  const unsigned count = type.ends_with("x2") ? 2 : 1;
  if (type.starts_with("f16")) return FloatLayout{5, 10, count};
  if (type.starts_with("bf16")) return FloatLayout{8, 7, count};
  if (type == "f32") return FloatLayout{8, 23, 1};
  if (type == "f64") return FloatLayout{11, 52, 1};
  return std::nullopt;
}

}  // namespace warpdiff::hardware
