// The exact comparisons, which have no tolerance.
#include "harness/target/compare.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/target/difference.hpp"
#include "harness/target/difference_sorts.hpp"
#include "input/values/describe.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

using namespace input;

// A component's bits, except that both zeros give one value, and so do all NaNs.
Bits canonical_at(const Elements& elements, std::size_t component) {
  const Bits bits = bits_at(elements, component);
  if (!is_float(elements.type.scalar)) return bits;
  const Number number = to_number(elements.type.scalar, bits);
  if (number == 0) return 0;
  return std::isnan(number) ? ~Bits{0} : bits;
}

// The part of a text around `at`.
std::string excerpt(std::string_view text, std::size_t at) {
  constexpr std::size_t kContext = 24;
  const std::size_t first = at > kContext ? at - kContext : 0;
  return fmt::format("{}{}{}", first > 0 ? "..." : "", quote(text.substr(first, 2 * kContext)),
                     first + 2 * kContext < text.size() ? "..." : "");
}

}  // namespace

std::optional<Difference> compare_equal(const Comparison& c) {
  double unused_share = 0;
  return compares_as_bits(c) ? compare_bits(c) : compare_near(c, {}, unused_share);
}

std::optional<Difference> compare_bits(const Comparison& c) {
  if (c.actual.count != c.expected.count) return differing_sizes(c);
  if (is_identical(c)) return std::nullopt;
  const ByteView actual = bytes_of(c.actual);
  const ByteView expected = bytes_of(c.expected);
  const auto next_difference = [&](std::size_t from) -> std::size_t {
    return std::mismatch(actual.data() + from, actual.data() + actual.size(), expected.data() + from).first -
           actual.data();
  };
  const Scalar scalar = c.actual.type.scalar;
  FirstOfEachSort sorts(c);
  std::size_t differing = 0;
  std::size_t counted_up_to = 0;  // so that an element counts once, however many of its components differ
  for (std::size_t at = next_difference(0); at < actual.size();
       at = next_difference(align_up(at + 1, size_of(scalar)))) {
    sorts.add(at / size_of(scalar));
    if (at >= counted_up_to) ++differing;
    counted_up_to = align_up(at + 1, size_of(c.actual.type));
  }
  const std::size_t component = sorts.leading();
  Difference difference = differing_elements(c, component, differing);
  if (is_float(scalar)) {
    difference.message += fmt::format("; its bits are {:#x}, expected {:#x}", bits_at(c.actual, component),
                                      bits_at(c.expected, component));
  }
  return sorts.sorted(std::move(difference));
}

std::optional<Difference> compare_string(const Comparison& c) {
  std::string_view actual = as_text(bytes_of(c.actual));
  const std::string_view expected = as_text(bytes_of(c.expected));
  const std::size_t at =
      std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first - actual.begin();
  actual = actual.substr(0, actual.find('\0', at));
  if (actual == expected) return std::nullopt;
  std::string message = fmt::format("{} is {}, expected {}: they differ from byte {} on", printable(c.name),
                                    excerpt(actual, at), excerpt(expected, at), at);
  return at < c.actual.count ? at_element(c, at, std::move(message)) : Difference{std::move(message)};
}

std::optional<Difference> describe_rejection(const Comparison& c, std::size_t first, std::size_t rejected) {
  if (c.actual.count != c.expected.count) return differing_sizes(c);
  if (rejected == 0) return std::nullopt;
  return at_element(
      c, first,
      fmt::format("{}{} is {}, expected {} (the comparator rejects {} of {})", printable(c.name),
                  describe_index(c.shape(), first), describe_element(c.actual, first),
                  describe_element(c.expected, first), with_commas(rejected), count_of(c.actual.count, "element")));
}

std::optional<Difference> compare_same_elements(const Comparison& c) {
  if (c.actual.count != c.expected.count) return differing_sizes(c);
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

  // The sizes are equal, so for an element that is missing there is one too many.
  std::optional<std::size_t> surplus;
  std::optional<std::size_t> missing;
  for (std::size_t a = 0, e = 0; (a < actual.size() || e < expected.size()) && !(surplus && missing);) {
    if (e == expected.size() || (a < actual.size() && is_less(c.actual, actual[a], c.expected, expected[e]))) {
      surplus = surplus.value_or(actual[a]);
      ++a;
    } else if (a == actual.size() || is_less(c.expected, expected[e], c.actual, actual[a])) {
      missing = missing.value_or(expected[e]);
      ++e;
    } else {
      ++a;
      ++e;
    }
  }
  if (!surplus || !missing) return std::nullopt;
  return at_element(c, *surplus,
                    fmt::format("{} has {} more often than expected, and {} less often", printable(c.name),
                                describe_element(c.actual, *surplus), describe_element(c.expected, *missing)));
}

}  // namespace warpdiff::harness
