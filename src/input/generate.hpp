// Random values, biased to where kernels go wrong: boundaries, multiples of warp and block sizes, special floats.
#pragma once

#include "input/domain.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

Bits uniform_component(const Range& range, Random& random);

// A mix of uniform and remarkable values.
Bits generate_component(const Range& range, Random& random);

// Mostly small, often next to a round number, sometimes the largest.
std::size_t generate_size(const Domain& domain, Random& random);

// Cuts the value to `size` elements, or extends it with one of several patterns.
void resize_randomly(const Domain& domain, std::size_t size, Random& random, Value& value);

void generate(const Domain& domain, Random& random, Value& value);

}  // namespace warpdiff::input
