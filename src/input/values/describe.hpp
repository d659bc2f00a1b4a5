// Prints values for reports.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// "7", "(0, -1)", or an enum's name.
std::string describe_element(const Elements& elements, std::size_t index);

// A long run of one element is written once, with its count. Past `most_items`, the rest is left out.
std::string describe_value(const Value& value, std::size_t most_items);

// "733 bytes", "5 elements", "shape (2, 3)".
std::string describe_size(const Value& value);

}  // namespace warpdiff::input
