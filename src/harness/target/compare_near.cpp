// The comparisons of numbers within a tolerance. Their messages give the errors, so that the user can choose a better
// tolerance.
#include <algorithm>
#include <cmath>

#include "harness/target/difference.hpp"
#include "harness/target/difference_sorts.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
#include "support/wide_vectors.hpp"

namespace warpdiff::harness {
namespace {

using namespace input;

Number number_at(const Elements& elements, std::size_t component) {
  return to_number(elements.type.scalar, bits_at(elements, component));
}

// How many values of the type lie between zero and a finite number, which may itself lie between two of them.
Number steps_from_zero(Scalar scalar, Number number) {
  if (!is_float(scalar) || number == 0) return number;
  const int fraction_bits = static_cast<int>(traits(scalar).fraction_bits);
  const int least_exponent = 1 - static_cast<int>(low_bits(width_of(scalar) - 2 - fraction_bits));
  const int exponent = std::max(std::ilogb(number), least_exponent);
  const Number within = std::ldexp(std::fabs(number), fraction_bits - exponent);
  return std::copysign(std::ldexp(Number(exponent - least_exponent), fraction_bits) + within, number);
}

// One actual component and its expected one.
struct ComponentPair {
  ComponentPair(const Comparison& c, std::size_t component)
      : scalar(c.actual.type.scalar),
        actual(number_at(c.actual, component)),
        expected(number_at(c.expected, component)) {}

  bool is_equal() const { return actual == expected || (std::isnan(actual) && std::isnan(expected)); }
  bool is_finite() const { return std::isfinite(actual) && std::isfinite(expected); }
  Number absolute() const { return std::fabs(actual - expected); }
  Number relative() const { return absolute() / std::fabs(expected); }
  Number ulps() const { return std::fabs(steps_from_zero(scalar, actual) - steps_from_zero(scalar, expected)); }

  // The error as a multiple of the tolerance, for a pair that is not equal.
  Number share_of(const Tolerance& tolerance) const {
    if (!std::isfinite(expected) || std::isnan(actual)) return INFINITY;
    const Number allowed = tolerance.abs + (expected == 0 ? 0 : tolerance.rel * std::fabs(expected));
    const Number share = std::isinf(allowed) ? 0 : absolute() / allowed;
    return tolerance.ulps > 0 && is_finite() ? std::min(share, ulps() / tolerance.ulps) : share;
  }

  Scalar scalar;
  Number actual, expected;
};

struct LargestErrors {
  Number absolute = 0, relative = 0, ulps = 0;

  void add(const ComponentPair& pair) {
    absolute = std::max(absolute, pair.absolute());
    relative = std::max(relative, pair.relative());
    ulps = std::max(ulps, pair.ulps());
  }

  std::string describe(Scalar scalar) const {
    const std::string text =
        fmt::format("abs {:.3g}, rel {:.3g}", static_cast<double>(absolute), static_cast<double>(relative));
    return is_float(scalar) ? fmt::format("{}, ulps {:.4g}", text, static_cast<double>(ulps)) : text;
  }
};

// The errors of all elements, measured against their tolerance.
struct ErrorSummary {
  FirstOfEachSort sorts;      // of the components that are outside the tolerance
  std::size_t differing = 0;  // how many elements are outside it
  std::size_t worst = 0;      // the component that uses the largest share of it
  Number worst_share = 0;
  Number worst_error = 0;  // breaks ties, as when the tolerance is zero and every share is infinite
  Number squared_error = 0;
  Number squared_expected = 0;

  Number nmse() const { return squared_error == 0 ? 0 : squared_error / squared_expected; }
};

template <class ToleranceAt>
ErrorSummary summarize_errors(const Comparison& c, ToleranceAt tolerance_at) {
  const std::size_t width = c.actual.type.components;
  ErrorSummary summary{.sorts = FirstOfEachSort(c)};
  std::size_t counted_up_to = 0;  // so that an element counts once, however many of its components differ
  for (std::size_t component = 0; component < c.actual.count * width; ++component) {
    const ComponentPair pair(c, component);
    if (std::isfinite(pair.expected)) summary.squared_expected += pair.expected * pair.expected;
    if (pair.is_equal()) continue;
    const Number error = pair.is_finite() ? pair.absolute() : INFINITY;
    const Number share = pair.share_of(tolerance_at(component / width));
    summary.squared_error += error * error;
    if (std::pair(share, error) > std::pair(summary.worst_share, summary.worst_error)) {
      summary.worst = component;
      summary.worst_share = share;
      summary.worst_error = error;
    }
    if (share <= 1) continue;
    summary.sorts.add(component);
    if (component >= counted_up_to) ++summary.differing;
    counted_up_to = align_up(component + 1, width);
  }
  return summary;
}

// The largest share of `abs` and `rel` that a component uses, computed in doubles. Infinite if a component is not
// clearly within the tolerance.
template <class Actual, class Expected>
[[gnu::always_inline]] inline double rough_share_of(const Comparison& c, const Tolerance& tolerance) {
  const auto* actuals = static_cast<const std::uint8_t*>(c.actual.data);
  const auto* expecteds = static_cast<const std::uint8_t*>(c.expected.data);
  const auto numbers_at = [&](std::size_t index) {
    const double actual = load_unaligned<Actual>(actuals + index * sizeof(Actual));
    const double expected = load_unaligned<Expected>(expecteds + index * sizeof(Expected));
    return std::tuple(actual, expected, std::fabs(actual - expected),
                      tolerance.abs + tolerance.rel * std::fabs(expected));
  };
  double largest = 0;
  // Few components raise the largest share. This test for a whole block has no branch, so compilers vectorise it.
  constexpr std::size_t kBlock = 16;
  const auto is_block_below_largest = [&](std::size_t first) {
    std::uint64_t others = 0;
    for (std::size_t index = 0; index < kBlock; ++index) {
      const auto [actual, expected, error, allowed] = numbers_at(first + index);
      others |= std::uint64_t{!(error < largest * allowed)} & std::uint64_t{actual != expected};
    }
    return others == 0;
  };
  const std::size_t count = c.actual.count * c.actual.type.components;
  for (std::size_t first = 0; first < count; first += kBlock) {
    if (count - first >= kBlock && is_block_below_largest(first)) continue;
    for (std::size_t index = first; index < std::min(first + kBlock, count); ++index) {
      const auto [actual, expected, error, allowed] = numbers_at(index);
      if (error < largest * allowed || actual == expected || (std::isnan(actual) && std::isnan(expected))) continue;
      if (!(error < allowed)) return INFINITY;
      largest = std::max(largest, error / allowed);
    }
  }
  return largest;
}

// Nearly every comparison passes with room to spare. Doubles show that many times faster than `summarize_errors` does.
// Returns nothing if the comparison needs `summarize_errors`.
std::optional<double> share_if_clearly_near(const Comparison& c, const Tolerance& tolerance) {
  constexpr double kSafeFromRounding = 0.99;
  const auto is_native = [](const Elements& one) {
    return one.type.scalar == Scalar::f32 || one.type.scalar == Scalar::f64;
  };
  if (!is_native(c.actual) || !is_native(c.expected) || tolerance.ulps > 0 || tolerance.nmse > 0) return std::nullopt;
  const auto against = [&]<class Actual>(Actual /*zero*/) {
    return run_with_wide_vectors([&] {
      return c.expected.type.scalar == Scalar::f32 ? rough_share_of<Actual, float>(c, tolerance)
                                                   : rough_share_of<Actual, double>(c, tolerance);
    });
  };
  const double share = c.actual.type.scalar == Scalar::f32 ? against(0.0F) : against(0.0);
  return share < kSafeFromRounding ? std::optional(share) : std::nullopt;
}

std::string describe_error(const Comparison& c, std::size_t component) {
  const ComponentPair pair(c, component);
  if (!pair.is_finite()) return "";
  LargestErrors errors;
  errors.add(pair);
  return ", off by " + errors.describe(pair.scalar);
}

Difference describe(const Comparison& c, const ErrorSummary& summary) {
  const std::size_t first = summary.sorts.leading();
  Difference difference = summary.sorts.sorted(differing_elements(c, first, summary.differing));
  difference.message += describe_error(c, first);
  if (summary.worst != first) {
    difference.message +=
        fmt::format("; the worst: {}{}", describe_component(c, summary.worst), describe_error(c, summary.worst));
  }
  LargestErrors largest;
  std::size_t inexact = 0;
  for (std::size_t component = 0; component < c.actual.count * c.actual.type.components; ++component) {
    const ComponentPair pair(c, component);
    if (pair.is_equal() || !pair.is_finite()) continue;
    largest.add(pair);
    ++inexact;
  }
  if (inexact > 1) difference.message += "; the largest errors: " + largest.describe(c.actual.type.scalar);
  return difference;
}

std::string describe(const Tolerance& tolerance) {
  std::string text = fmt::format("abs {}, rel {}", tolerance.abs, tolerance.rel);
  if (tolerance.ulps != 0) text += fmt::format(", ulps {}", tolerance.ulps);
  if (tolerance.nmse != 0) text += fmt::format(", nmse {}", tolerance.nmse);
  return text;
}

void require_same_width(const Comparison& c) {
  if (c.actual.type.components == c.expected.type.components) return;
  throw Error("the comparison {} has elements of {} and of {} components", quote(c.name), c.actual.type.components,
              c.expected.type.components);
}

bool is_finite(const Elements& elements, std::size_t index) {
  for (std::size_t component = 0; component < elements.type.components; ++component) {
    if (!std::isfinite(number_at(elements, index * elements.type.components + component))) return false;
  }
  return true;
}

}  // namespace

std::optional<Difference> compare_near(const Comparison& c, const Tolerance& tolerance, double& share) {
  if (!(tolerance.abs >= 0 && tolerance.rel >= 0 && tolerance.ulps >= 0 && tolerance.nmse >= 0)) {
    throw Error("the comparison {} has an impossible tolerance: {}", quote(c.name), describe(tolerance));
  }
  require_same_width(c);
  if (c.actual.count != c.expected.count) return differing_sizes(c);
  if (is_identical(c)) return std::nullopt;
  if (const std::optional<double> quick_share = share_if_clearly_near(c, tolerance)) {
    share = *quick_share;
    return std::nullopt;
  }
  const ErrorSummary summary = summarize_errors(c, [&](std::size_t) -> const Tolerance& { return tolerance; });
  const bool has_nmse = tolerance.nmse > 0 && std::isfinite(summary.nmse());
  const Number used = has_nmse ? std::min(summary.worst_share, summary.nmse() / tolerance.nmse) : summary.worst_share;
  if (used <= 1) {
    share = static_cast<double>(used);
    return std::nullopt;
  }
  Difference difference = describe(c, summary);
  if (tolerance.nmse > 0) difference.message += fmt::format("; nmse {:.3g}", static_cast<double>(summary.nmse()));
  if (tolerance.abs + tolerance.rel + tolerance.ulps + tolerance.nmse > 0) {
    difference.message += "; the tolerance: " + describe(tolerance);
  }
  return difference;
}

std::optional<Difference> compare_within(const Comparison& c, const Elements& bounds, double& share) {
  if (bounds.count != c.expected.count || bounds.type.components != 1) {
    throw Error("the comparison {} needs one number as the tolerance of each of its {}, and has {}", quote(c.name),
                count_of(c.expected.count, "expected element"), bounds.count * bounds.type.components);
  }
  require_same_width(c);
  if (c.actual.count != c.expected.count) return differing_sizes(c);
  const auto bound_at = [&](std::size_t index) { return static_cast<double>(number_at(bounds, index)); };
  for (std::size_t index = 0; index < bounds.count; ++index) {
    // A bound that is computed beside a NaN or an infinity is often NaN, and is not needed.
    if (bound_at(index) >= 0 || !is_finite(c.expected, index)) continue;
    throw Error("the comparison {} has an impossible tolerance for element {}: {}", quote(c.name), index,
                bound_at(index));
  }
  const ErrorSummary summary =
      summarize_errors(c, [&](std::size_t index) { return Tolerance{.abs = std::max(0.0, bound_at(index))}; });
  if (summary.differing == 0) {
    share = static_cast<double>(summary.worst_share);
    return std::nullopt;
  }
  Difference difference = describe(c, summary);
  difference.message +=
      fmt::format("; the tolerance of the worst: abs {:.3g}", bound_at(summary.worst / c.actual.type.components));
  return difference;
}

}  // namespace warpdiff::harness
