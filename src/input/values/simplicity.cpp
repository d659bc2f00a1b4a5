#include "input/values/simplicity.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "input/values/decimal.hpp"
#include "input/values/edit.hpp"
#include "input/values/layout.hpp"

namespace warpdiff::input {
namespace {

struct TextOrder {
  constexpr TextOrder() {
    std::array<bool, 256> placed{};
    unsigned count = 0;
    for (const auto& [first, last] : {std::pair<int, int>{'a', 'z'}, {'A', 'Z'}, {'0', '9'}, {' ', '~'}, {0, 255}}) {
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

Complexity float_complexity(Scalar scalar, Bits bits) {
  constexpr unsigned kInfinite = 100;
  const Number number = to_number(scalar, bits);
  const Bits magnitude = bits & ~sign_bit(scalar);
  const bool negative = magnitude != bits;
  // The usual NaN comes before those with a payload, although signalling ones have lower bits.
  if (std::isnan(number))
    return {.tier = kInfinite + 1, .magnitude = magnitude ^ from_number(scalar, NAN), .negative = negative};
  if (std::isinf(number)) return {.tier = kInfinite, .negative = negative};
  if (number == std::trunc(number) && std::fabs(number) < kFirstUnreadableWhole)
    return {.magnitude = magnitude, .negative = negative};
  const Decimal decimal = shortest_decimal(scalar, bits);
  return {.tier = static_cast<unsigned>(decimal.digits),
          .decade = static_cast<unsigned>(std::abs(decimal.exponent)),
          .magnitude = magnitude,
          .negative = negative};
}

std::size_t length(const Value& value) {
  // The elements that are only repeated count too, or else a broadcast tensor would be simpler than a contiguous one.
  if (value.shape == Shape::layout) return 1 + value.extents.count() - drawn_shape(layout_in(value)).count();
  std::size_t total = value.is_sequence() ? value.size() : 1;
  for (const Value& row : value.rows) total += row.size();
  return total;
}

std::size_t length(const Input& input) {
  std::size_t total = 0;
  for (const Value& value : input.values) total += length(value);
  return total;
}

std::strong_ordering compare(const Value& a, const Value& b) {
  if (a.shape == Shape::choice || b.shape == Shape::choice) return a.option <=> b.option;
  if (a.shape == Shape::layout && b.shape == Shape::layout) return layout_complexity(a) <=> layout_complexity(b);
  const auto extent = [](const Value& value) { return std::pair(value.rows.size(), value.component_count()); };
  if (extent(a) != extent(b)) return extent(a) <=> extent(b);
  for (std::size_t row = 0; row < a.rows.size(); ++row) {
    const std::strong_ordering order = compare(a.rows[row], b.rows[row]);
    if (std::is_neq(order)) return order;
  }
  const bool has_recipe = (a.is_recipe() || b.is_recipe()) && same_type(a.type, b.type);
  const std::size_t first = has_recipe ? first_difference(a.type, as_recipe(a), as_recipe(b)) * a.type.components : 0;
  for (std::size_t index = first; index < a.component_count(); ++index) {
    if (a.component(index) == b.component(index)) continue;
    return complexity(a.type.scalar, a.component(index)) <=> complexity(b.type.scalar, b.component(index));
  }
  return std::strong_ordering::equal;
}

}  // namespace

Complexity complexity(Scalar scalar, Bits bits) {
  if (is_text(scalar)) return {.magnitude = bits < kTextOrder.rank.size() ? kTextOrder.rank[bits] : bits};
  if (is_float(scalar)) return float_complexity(scalar, bits);
  const bool negative = traits(scalar).is_signed && (bits & sign_bit(scalar)) != 0;
  return {.magnitude = negative ? -bits & low_bits(width_of(scalar)) : bits, .negative = negative};
}

Bits with_magnitude(Scalar scalar, std::uint64_t magnitude, bool negative) {
  if (is_text(scalar) && magnitude < kTextOrder.letters.size()) return kTextOrder.letters[magnitude];
  return (negative ? -magnitude : magnitude) & low_bits(width_of(scalar));
}

bool is_simpler(const Input& a, const Input& b) {
  const auto extent = [](const Input& input) {
    return std::tuple(input.earlier.size(), length(input), input.values.size());
  };
  if (extent(a) != extent(b)) return extent(a) < extent(b);
  for (std::size_t index = 0; index < a.values.size(); ++index) {
    const std::strong_ordering order = compare(a.values[index], b.values[index]);
    if (std::is_neq(order)) return std::is_lt(order);
  }
  const auto settings = [](const Input& input) { return std::pair(input.schedule, input.poison ^ kDefaultPoison); };
  if (settings(a) != settings(b)) return settings(a) < settings(b);
  return std::lexicographical_compare(a.earlier.begin(), a.earlier.end(), b.earlier.begin(), b.earlier.end(),
                                      is_simpler);
}

}  // namespace warpdiff::input
