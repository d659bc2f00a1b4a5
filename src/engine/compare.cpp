#include "engine/compare.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "input/describe.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::engine {
namespace {

using namespace input;

Bits bits_at(const Elements& elements, std::size_t component) {
  return load(elements.type.scalar, elements.data, component);
}
Number number_at(const Elements& elements, std::size_t component) {
  return to_number(elements.type.scalar, bits_at(elements, component));
}

// The same for all zeros, and for all NaNs.
Bits canonical_at(const Elements& elements, std::size_t component) {
  const Bits bits = bits_at(elements, component);
  if (!is_float(elements.type.scalar)) return bits;
  const Number number = to_number(elements.type.scalar, bits);
  return number == 0 ? 0 : std::isnan(number) ? ~Bits{0} : bits;
}

ByteView bytes_of(const Elements& elements) {
  return {static_cast<const std::uint8_t*>(elements.data), elements.count * size_of(elements.type)};
}

bool is_identical(const Comparison& c) {
  return same_type(c.actual.type, c.expected.type) && as_text(bytes_of(c.actual)) == as_text(bytes_of(c.expected));
}

std::string describe_sizes(const Comparison& c) {
  return fmt::format("{} has {}, expected {}", printable(c.name), count_of(c.actual.count, "element"),
                     c.expected.count);
}

std::string describe_difference(const Comparison& c, std::size_t component) {
  const auto [scalar, width] = c.actual.type;
  const std::size_t index = component / width;
  const std::string actual = describe_element(c.actual, index);
  const std::string expected = describe_element(c.expected, index);
  std::string text = fmt::format("{}[{}] is {}, expected {}", printable(c.name), index, actual, expected);
  if (scalar == Scalar::opaque) {
    text += fmt::format(", from byte {} on (padding counts too)", component % width);
  } else if (width > 1) {
    text = fmt::format("{}[{}].{} is {}, expected {}: the element is {}, expected {}", printable(c.name), index,
                       "xyzw"[component % width], format_scalar(scalar, bits_at(c.actual, component)),
                       format_scalar(c.expected.type.scalar, bits_at(c.expected, component)), actual, expected);
  }
  // A single byte, or a poison such as 0, would match by chance.
  const ByteView bytes = bytes_of(c.actual).subspan(component * size_of(scalar), size_of(scalar));
  const bool is_poison = std::all_of(bytes.begin(), bytes.end(), [&](std::uint8_t byte) { return byte == c.poison; });
  return is_poison && bytes.size() > 1 && c.poison != 0 && c.poison != 0xff
             ? text + "; that is the poison of unwritten memory"
             : text;
}

template <class Agree>
std::optional<std::string> compare_each(const Comparison& c, Agree agree) {
  if (c.actual.count != c.expected.count) return describe_sizes(c);
  if (is_identical(c)) return std::nullopt;
  const std::size_t width = c.actual.type.components;
  std::size_t first = 0;
  std::size_t differing = 0;
  for (std::size_t component = 0; component < c.actual.count * width; ++component) {
    if (agree(component)) continue;
    if (differing++ == 0) first = component;
    component += width - 1 - component % width;
  }
  if (differing == 0) return std::nullopt;
  return fmt::format("{} ({} of {} {})", describe_difference(c, first), differing, count_of(c.actual.count, "element"),
                     differing == 1 ? "differs" : "differ");
}

}  // namespace

std::optional<std::string> compare_equal(const Comparison& c) {
  return compare_each(c, [&](std::size_t at) { return canonical_at(c.actual, at) == canonical_at(c.expected, at); });
}

std::optional<std::string> compare_near(const Comparison& c, double absolute, double relative) {
  if (!(absolute >= 0 && relative >= 0)) {
    throw Error("the comparison {} has an impossible tolerance: abs {}, rel {}", quote(c.name), absolute, relative);
  }
  if (c.actual.type.components != c.expected.type.components) {
    throw Error("the comparison {} has elements of {} and of {} components", quote(c.name), c.actual.type.components,
                c.expected.type.components);
  }
  const auto difference = compare_each(c, [&](std::size_t at) {
    const Number actual = number_at(c.actual, at);
    const Number expected = number_at(c.expected, at);
    if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
    return std::isfinite(expected) && std::fabs(actual - expected) <= absolute + relative * std::fabs(expected);
  });
  if (!difference) return std::nullopt;
  return fmt::format("{}, with a tolerance of abs {}, rel {}", *difference, absolute, relative);
}

std::optional<std::string> compare_same_elements(const Comparison& c) {
  if (c.actual.count != c.expected.count) return describe_sizes(c);
  if (is_identical(c)) return std::nullopt;
  const std::size_t width = c.actual.type.components;
  const auto is_less = [&](const Elements& a, std::size_t in_a, const Elements& b, std::size_t in_b) {
    for (std::size_t component = 0; component < width; ++component) {
      const Bits left = canonical_at(a, in_a * width + component);
      const Bits right = canonical_at(b, in_b * width + component);
      if (left != right) return left < right;
    }
    return false;
  };
  const auto sorted_order = [&](const Elements& elements) {
    std::vector<std::size_t> order(elements.count);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](std::size_t a, std::size_t b) { return is_less(elements, a, elements, b); });
    return order;
  };
  const std::vector<std::size_t> actual = sorted_order(c.actual);
  const std::vector<std::size_t> expected = sorted_order(c.expected);
  for (std::size_t rank = 0; rank < actual.size(); ++rank) {
    if (is_less(c.actual, actual[rank], c.expected, expected[rank])) {
      return fmt::format("{} has {} more often than expected", printable(c.name),
                         describe_element(c.actual, actual[rank]));
    }
    if (is_less(c.expected, expected[rank], c.actual, actual[rank])) {
      return fmt::format("{} has {} less often than expected", printable(c.name),
                         describe_element(c.expected, expected[rank]));
    }
  }
  return std::nullopt;
}

}  // namespace warpdiff::engine
