// Typed changes to one value. It is inside its domain before and after, but for what `finish_edits` sees to.
#pragma once

#include <span>

#include "input/values/input.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

struct Mutation {
  const Domain& domain;
  std::span<const Value> earlier;  // this case's draws so far
  std::span<const Value> parents;  // all draws of the input that it descends from
  Random& random;
  Random& style;  // chooses among kinds of change
  Value& value;

  // The same for one row of a list.
  Mutation of_row(std::size_t index) const { return {*domain.row, earlier, parents, random, style, value.rows[index]}; }
};

// Applies one mutator.
void mutate(Mutation& mutation);

// Any place in a sequence of that size, which is not 0. Its ends and the edges of tiles are likelier.
std::size_t random_index(std::size_t size, Random& random);

// Writes elements or rows from elsewhere at a random place, over the value's own or between them.
void write_part(Mutation& mutation, const Value& part);

}  // namespace warpdiff::input
