// The passes of shrinking. Each proposes simpler inputs of one kind to the Shrinker.
#pragma once

#include <bit>

#include "input/shrink/shrinker.hpp"

namespace warpdiff::input {

// shrink_sizes.cpp

// Keeps the shortest prefix, and then the shortest suffix, of each array and list.
void cut_ends(Shrinker& shrinker);
// Deletes one iteration of a loop: the draws from one occurrence of a name up to its next.
void delete_iterations(Shrinker& shrinker);
// Deletes one value from all arrays at once, such as a letter from a search pattern and from its matches.
void delete_equal_elements(Shrinker& shrinker);
// Moves the elements of a row into the next row.
void join_rows(Shrinker& shrinker);
// Lowers one count and raises another, so that their product stays about the same.
void trade_counts(Shrinker& shrinker);

// shrink_runs.cpp

// Deletes consecutive elements from anywhere, together with all that depends on their count.
void delete_runs(Shrinker& shrinker);

// shrink_layouts.cpp

// Removes or narrows the gaps and the offset of each tensor, puts its dimensions in order, and undoes broadcasting.
void straighten_layouts(Shrinker& shrinker);

// shrink_values.cpp

// Resets the poison, and lowers the schedule.
void reset_settings(Shrinker& shrinker);
void lower_scalars(Shrinker& shrinker);
// Lowers the components of arrays, one at a time.
void lower_components(Shrinker& shrinker);
// Lowers equal components together, for a failure that needs a tie.
void lower_equal_components(Shrinker& shrinker);

// shrink_elements.cpp

// Sets consecutive elements to the simplest element, and empties consecutive rows.
void reset_runs(Shrinker& shrinker);
// Replaces a segment of a recipe by a constant: its first listed element, or its last, which is its upper bound.
void simplify_segments(Shrinker& shrinker);
// Adds one number to another and resets the first, so that a sum has fewer terms.
void merge_sums(Shrinker& shrinker);
// Moves the elements that matter towards the end, so that the simplest ones come first.
void move_elements_back(Shrinker& shrinker);

// shrink_tradeoffs.cpp

// Sets a number to one of its bounds and shortens an array, since an overflow may then need fewer elements.
void cut_with_extremes(Shrinker& shrinker);
// Moves an element of one array into another, such as an update into the initial values.
void move_between_arrays(Shrinker& shrinker);
// For a failure that needs a schedule, lowers scalars and cuts arrays under other schedules. With fewer blocks, it may
// be another schedule that gives the order which fails.
void cut_under_other_schedules(Shrinker& shrinker);

// shrink_number.cpp

// Passes ever simpler values of one component to `propose(bits)`. `simplest` is the simplest value of its domain.
void lower_number(Scalar scalar, Bits bits, Bits simplest, const std::function<bool(Bits)>& propose);

// The value of a positive integer draw, else 0.
std::size_t count_at(const Input& input, std::size_t position);

// Calls `visit(path)` for each value of that shape in the best input. The rows of a list count as arrays.
template <class Visit>
void for_each_path(const Shrinker& shrinker, Shape shape, Visit visit) {
  for (std::size_t position = 0; position < shrinker.best().values.size(); ++position) {
    if (shrinker.best().values[position].shape == shape) visit(ValuePath{position});
    for (ValuePath row{position, 0}; shape == Shape::array && row.in(shrinker.best()) != nullptr; ++*row.row)
      visit(row);
  }
}

// Proposes ever smaller numbers below `failing` by bisection, which assumes that all numbers above some threshold fail.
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
  // A failure without a threshold, such as "one past every multiple of 32", may still recur a power of two lower.
  for (std::uint64_t step = std::bit_floor(failing - start); step > 1; step /= 2) {
    if (step <= failing - start && propose(failing - step)) failing -= step;
  }
}

}  // namespace warpdiff::input
