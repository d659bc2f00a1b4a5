#include "input/simplicity.hpp"

#include <bit>
#include <cmath>
#include <tuple>

namespace warpdiff::input {
namespace {

struct TextOrder {
  constexpr TextOrder() {
    std::array<bool, 256> placed{};
    unsigned count = 0;
    for (const auto& [first, last] : {std::pair{97, 122}, {65, 90}, {48, 57}, {32, 126}, {0, 255}}) {
      for (int letter = first; letter <= last; ++letter) {
        if (placed[letter]) continue;
        placed[letter] = true;
        rank[letter] = count;
        letters[count++] = letter;
      }
    }
  }
  std::array<std::uint8_t, 256> rank{};
  std::array<std::uint8_t, 256> letters{};
};
constexpr TextOrder kTextOrder;

unsigned float_tier(Scalar scalar, Bits bits) {
  constexpr unsigned kInfinite = 100;
  const Number number = to_number(scalar, bits);
  if (!std::isfinite(number)) return std::isnan(number) ? kInfinite + 1 : kInfinite;
  if (number == std::trunc(number)) return 0;
  const unsigned fraction_bits = traits(scalar).fraction_bits;
  return 1 + fraction_bits - std::countr_zero(bits | Bits{1} << fraction_bits);
}

std::size_t length(const Input& input) {
  std::size_t total = 0;
  for (const Value& value : input.values) total += value.shape == Shape::array ? value.size() : 1;
  return total;
}

std::strong_ordering compare(const Value& a, const Value& b) {
  if (a.shape == Shape::choice || b.shape == Shape::choice) return a.option <=> b.option;
  if (a.component_count() != b.component_count()) return a.component_count() <=> b.component_count();
  for (std::size_t index = 0; index < a.component_count(); ++index) {
    if (a.component(index) == b.component(index)) continue;
    return complexity(a.type.scalar, a.component(index)) <=> complexity(b.type.scalar, b.component(index));
  }
  return std::strong_ordering::equal;
}

}  // namespace

Complexity complexity(Scalar scalar, Bits bits) {
  if (scalar == Scalar::text) return {.magnitude = kTextOrder.rank[bits]};
  const bool top_bit = (bits & sign_bit(scalar)) != 0;
  if (is_float(scalar)) {
    // The usual NaN comes before those with a payload, although signalling ones have lower bits.
    const Bits origin = std::isnan(to_number(scalar, bits)) ? from_number(scalar, NAN) : 0;
    return {float_tier(scalar, bits), (bits ^ origin) & ~sign_bit(scalar), top_bit};
  }
  if (traits(scalar).is_signed && top_bit) return {0, -bits & low_bits(width_of(scalar)), true};
  return {.magnitude = bits};
}

Bits with_magnitude(Scalar scalar, std::uint64_t magnitude, bool negative) {
  if (scalar == Scalar::text) return kTextOrder.letters[magnitude];
  return (negative ? -magnitude : magnitude) & low_bits(width_of(scalar));
}

bool is_simpler(const Input& a, const Input& b) {
  const auto extent = [](const Input& input) { return std::pair(length(input), input.values.size()); };
  if (extent(a) != extent(b)) return extent(a) < extent(b);
  for (std::size_t index = 0; index < a.values.size(); ++index) {
    const std::strong_ordering order = compare(a.values[index], b.values[index]);
    if (std::is_neq(order)) return std::is_lt(order);
  }
  const auto settings = [](const Input& input) { return std::pair(input.schedule, input.poison ^ kDefaultPoison); };
  return settings(a) < settings(b);
}

}  // namespace warpdiff::input
