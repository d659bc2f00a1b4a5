// Random values, biased to where kernels go wrong: boundaries, multiples of warp and block sizes, special floats.
#pragma once

#include "input/values/domain.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

// generate_component.cpp

Bits uniform_component(const Range& range, Random& random);

// Does the work of uniform_component faster, for many components of one range.
class UniformComponents {
 public:
  explicit UniformComponents(const Range& range);

  [[gnu::always_inline]] Bits operator()(Random& random) const {
    if (kind_ == kByOrdinal) return range_.nth(random.up_to(range_.span()));
    if (kind_ == kOther) return uniform_component(range_, random);
    const double number = low_ + width_ * random.fraction();
    const Bits bits = range_.scalar() == Scalar::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                                                     : from_double(range_.scalar(), number);
    return range_.contains(bits) ? bits : range_.clamp(bits);
  }

 private:
  const Range& range_;
  enum : std::uint8_t { kByOrdinal, kByNumber, kOther } kind_ = kOther;
  double low_ = 0;
  double width_ = 0;
};

// A mix of uniform values and interesting ones, such as bounds, powers of two and special floats.
Bits generate_component(const Range& range, Random& random);

// Mostly small, often next to a round number, sometimes the largest.
std::size_t generate_size(const Sizes& sizes, Random& random);

// A multiple of a power of two, or its neighbour: warps, blocks, tiles and integer types all end at one.
std::uint64_t near_round_number(std::uint64_t max, Random& random);

// generate.cpp

// Inserts `count` elements in one of several patterns, or `count` rows. A sorted or distinct array may cease to be so.
void insert_random(const Domain& domain, std::size_t at, std::size_t count, Random& random, Value& value);

// Cuts the value to `size`, or extends it with insert_random.
void resize_randomly(const Domain& domain, std::size_t size, Random& random, Value& value);

// Call this after editing a value. It makes an array sorted or distinct again, turns one that has become large into a
// recipe, and keeps a recipe small. `was_large` keeps a large array listed if the user's seed input listed it.
void finish_edits(const Domain& domain, bool was_large, Random& random, Value& value);

void generate(const Domain& domain, Random& random, Value& value);

}  // namespace warpdiff::input
