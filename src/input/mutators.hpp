// Typed changes to one value.
#pragma once

#include <span>

#include "input/input.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

struct Mutation {
  const Domain& domain;
  std::span<const Value> earlier;  // this case's draws so far
  std::span<const Value> parents;  // all draws of the input that it descends from
  Random& random;
  Value& value;
};

// Applies one mutator. The value is inside its domain before and after.
void mutate(Mutation& mutation);

}  // namespace warpdiff::input
