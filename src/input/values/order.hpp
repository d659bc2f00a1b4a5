// Sorted and distinct arrays. Every edit may break their rule, and this mends it.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// Replaces repeats by the simplest unused values, and sorts, as the domain asks. A recipe that breaks the rule becomes
// the simplest one that keeps it, since mending it would mean listing it. The array has a size and components that the
// domain admits. Returns whether it changed.
bool put_in_order(const Domain& domain, Value& array);

}  // namespace warpdiff::input
