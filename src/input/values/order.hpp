// Makes an array sorted or distinct again, since any edit may break that rule.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// Replaces repeated elements by the simplest unused values, and sorts the array, as the domain asks. A recipe that
// breaks the rule is replaced by the simplest recipe that keeps it, since repairing it would mean listing its elements.
// The array's size and components must already fit the domain. Returns whether the array changed.
bool put_in_order(const Domain& domain, Value& array);

}  // namespace warpdiff::input
