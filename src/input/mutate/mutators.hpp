// The mutators: typed changes to one value. The value fits its domain before and after each, except for what
// `finish_edits` restores.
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

  // The Mutation of one row, if the value is a list.
  Mutation of_row(std::size_t index) const {
    return {.domain = *domain.row,
            .earlier = earlier,
            .parents = parents,
            .random = random,
            .style = style,
            .value = value.rows[index]};
  }
};

// Applies one mutator.
void mutate(Mutation& mutation);

// An index into a sequence of `size` elements, which must not be 0. The ends and the edges of tiles are more likely.
std::size_t random_index(std::size_t size, Random& random);

// Writes `part` at a random place in the value, either over its elements or rows or between them.
void write_part(Mutation& mutation, const Value& part);

}  // namespace warpdiff::input
