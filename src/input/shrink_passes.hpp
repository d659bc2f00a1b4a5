// The ways to propose a simpler input.
#pragma once

#include <bit>

#include "input/shrinker.hpp"

namespace warpdiff::input {

// shrink_sizes.cpp
void cut_ends(Shrinker& shrinker);             // the shortest prefix, and the shortest suffix
void delete_runs(Shrinker& shrinker);          // from anywhere in an array
void delete_counted_runs(Shrinker& shrinker);  // while lowering an integer that counts the elements

// shrink_values.cpp
void reset_settings(Shrinker& shrinker);
void lower_scalars(Shrinker& shrinker);
void flatten_runs(Shrinker& shrinker);            // to the simplest element
void lower_components(Shrinker& shrinker);        // of arrays, one at a time
void lower_equal_components(Shrinker& shrinker);  // together, for a failure that needs a tie
void move_elements_back(Shrinker& shrinker);      // so that the plain ones come first

// Proposes ever smaller numbers below `failing`, assuming that failure is monotonic.
template <class Propose>
void search_down(std::uint64_t lowest, std::uint64_t failing, Propose propose) {
  // The lowest few are tried in turn, which also finds failures that recur with a short period.
  constexpr std::uint64_t kTriedInTurn = 4;
  if (failing <= lowest) return;
  const std::uint64_t start = lowest;
  while (lowest < failing) {
    const std::uint64_t next = lowest - start < kTriedInTurn ? lowest : lowest + (failing - lowest) / 2;
    if (propose(next)) {
      failing = next;
    } else {
      lowest = next + 1;
    }
  }
  // One that does not, such as "every multiple of 32 but one", may still recur a power of two lower.
  for (std::uint64_t step = std::bit_floor(failing - start); step > 1; step /= 2) {
    if (step <= failing - start && propose(failing - step)) failing -= step;
  }
}

}  // namespace warpdiff::input
