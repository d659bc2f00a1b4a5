// The ways to propose a simpler input.
#pragma once

#include <bit>

#include "input/shrink/shrinker.hpp"

namespace warpdiff::input {

// shrink_sizes.cpp
void cut_ends(Shrinker& shrinker);               // the shortest prefix, and the shortest suffix
void delete_iterations(Shrinker& shrinker);      // the draws from one occurrence of a name to its next
void delete_equal_elements(Shrinker& shrinker);  // from all arrays at once, such as a pattern and its matches
void join_rows(Shrinker& shrinker);
void trade_counts(Shrinker& shrinker);  // keeping the product of two

// shrink_runs.cpp
void delete_runs(Shrinker& shrinker);  // from anywhere, together with all that depends on their count

// shrink_values.cpp
void reset_settings(Shrinker& shrinker);
void lower_scalars(Shrinker& shrinker);
void lower_components(Shrinker& shrinker);        // of arrays, one at a time
void lower_equal_components(Shrinker& shrinker);  // together, for a failure that needs a tie

// shrink_elements.cpp
void flatten_runs(Shrinker& shrinker);  // to the simplest element
void simplify_segments(Shrinker& shrinker);
void merge_sums(Shrinker& shrinker);          // into fewer terms
void move_elements_back(Shrinker& shrinker);  // so that the plain ones come first

// shrink_bargains.cpp
void cut_with_extremes(Shrinker& shrinker);    // a value at its bound may need fewer elements to overflow
void move_between_arrays(Shrinker& shrinker);  // a state that an update brings about may as well be the start

// shrink_number.cpp: offers `propose(bits)` simpler values of one component. `floor` is its domain's simplest.
void lower_number(Scalar scalar, Bits bits, Bits floor, const std::function<bool(Bits)>& propose);

// The value of a positive integer draw, else 0.
std::size_t count_at(const Input& input, std::size_t position);

// Visits each slot of that shape. A row is an array.
template <class Visit>
void for_each_slot(const Shrinker& shrinker, Shape shape, Visit visit) {
  for (std::size_t position = 0; position < shrinker.best().values.size(); ++position) {
    if (shrinker.best().values[position].shape == shape) visit(Slot{position});
    for (Slot row{position, 0}; shape == Shape::array && row.in(shrinker.best()) != nullptr; ++*row.row) visit(row);
  }
}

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
