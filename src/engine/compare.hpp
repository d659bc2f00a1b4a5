// The comparisons of the target API. Each says how the elements differ, or nothing if they agree.
#pragma once

#include <optional>

#include "input/scalar.hpp"

namespace warpdiff::engine {

struct Comparison {
  std::string_view name;
  input::Elements actual;
  input::Elements expected;
  std::uint8_t poison;
};

std::optional<std::string> compare_equal(const Comparison& comparison);
std::optional<std::string> compare_same_elements(const Comparison& comparison);

// Throws an Error for a tolerance that is negative or NaN, or for elements of different widths.
std::optional<std::string> compare_near(const Comparison& comparison, double absolute, double relative);

}  // namespace warpdiff::engine
