// Random layouts of a tensor, and changes to one.
#pragma once

#include "input/values/input.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

void generate_layout(const Domain& domain, Random& random, Value& value);
void mutate_layout(const Domain& domain, Random& random, Value& value);

}  // namespace warpdiff::input
