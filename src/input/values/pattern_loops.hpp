// Quick loops for the segments that most large arrays consist of. They give exactly the elements that recipe.cpp
// defines one by one, which a test checks.
#pragma once

#include "input/values/recipe.hpp"

namespace warpdiff::input {

// The output of SplitMix64 at a position. It does not use Random, which is free to change its generator.
constexpr std::uint64_t random_word(std::uint64_t seed, std::uint64_t position) {
  std::uint64_t word = seed + (position + 1) * 0x9e3779b97f4a7c15;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return word ^ word >> 31;
}

// It is above every period, so that multiplying by it permutes.
inline constexpr std::uint64_t kScatterPrime = 0x9e3779b97f4a7c55;

// Writes all elements of the segment. Returns false, and writes nothing, if no loop suits it.
bool expand_in_loop(ElementType type, const Segment& segment, std::uint8_t* to);

}  // namespace warpdiff::input
