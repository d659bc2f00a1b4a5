#include "input/shrink_passes.hpp"

namespace warpdiff::input {
namespace {

// 0 unless the best input has an array there.
std::size_t array_size(const Shrinker& shrinker, std::size_t position) {
  const auto& values = shrinker.best().values;
  return position < values.size() && values[position].shape == Shape::array ? values[position].size() : 0;
}

void erase(Value& array, std::size_t first, std::size_t count) {
  array.data.erase(array.at(std::min(first, array.size())), array.at(std::min(first + count, array.size())));
}

// Offers `propose(first, count)` runs of halving length, as long as `size()` exceeds `least`.
template <class Size, class Propose>
void for_each_run(Size size, std::size_t least, Propose propose) {
  // In a long array that resists, trying every short run would cost the square of its length.
  constexpr std::size_t kMostRuns = 512;
  if (size() <= least) return;
  for (std::size_t count = std::bit_floor(size() - least); count > 0 && size() / count <= kMostRuns; count /= 2) {
    for (std::size_t first = 0; size() >= least + count && first <= size() - count;) {
      if (!propose(first, count)) first += count;
    }
  }
}

// The value of a positive integer draw, else 0.
std::size_t count_at(const Input& input, std::size_t position) {
  if (position >= input.values.size()) return 0;
  const Value& value = input.values[position];
  if (value.shape != Shape::scalar || value.type.components != 1 || !is_integer(value.type.scalar)) return 0;
  return to_number(value.type.scalar, value.component(0)) > 0 ? value.component(0) : 0;
}

// Takes rows out of every array that has a whole number of elements for each counted row.
bool propose_without_rows(Shrinker& shrinker, std::size_t counter, std::size_t first, std::size_t count) {
  Input candidate = shrinker.best();
  const std::size_t rows = count_at(candidate, counter);
  bool any_array = false;
  for (Value& value : candidate.values) {
    if (value.shape != Shape::array || value.data.empty() || value.size() % rows != 0) continue;
    const std::size_t row_size = value.size() / rows;
    erase(value, first * row_size, count * row_size);
    any_array = true;
  }
  candidate.values[counter].set_component(0, rows - count);
  return any_array && shrinker.propose(candidate);
}

// An offset or a window keeps its distance from the array's end.
void shorten_with_integer(Shrinker& shrinker, std::size_t integer, std::size_t array) {
  const auto room = [&] { return std::min(count_at(shrinker.best(), integer), array_size(shrinker, array)); };
  for (std::size_t count = std::bit_floor(room()); count > 0; count /= 2) {
    if (count > room()) continue;
    Input candidate = shrinker.best();
    candidate.values[integer].set_component(0, count_at(candidate, integer) - count);
    erase(candidate.values[array], 0, count);
    shrinker.propose(candidate);
  }
}

}  // namespace

void cut_ends(Shrinker& shrinker) {
  for (std::size_t position = 0; position < shrinker.best().values.size(); ++position) {
    if (array_size(shrinker, position) == 0) continue;
    const std::size_t least = shrinker.floor_of(position).size();
    for (const bool keep_front : {true, false}) {
      search_down(least, array_size(shrinker, position), [&](std::size_t size) {
        return shrinker.propose_edit(position, [&](Value& array) {
          erase(array, keep_front ? size : 0, array.size() - std::min(size, array.size()));
        });
      });
    }
  }
}

void delete_runs(Shrinker& shrinker) {
  for (std::size_t position = 0; position < shrinker.best().values.size(); ++position) {
    const auto size = [&] { return array_size(shrinker, position); };
    if (size() == 0) continue;
    for_each_run(size, shrinker.floor_of(position).size(), [&](std::size_t first, std::size_t count) {
      // Arrays of one length are likely to be parallel.
      Input candidate = shrinker.best();
      for (Value& value : candidate.values) {
        if (value.shape == Shape::array && value.size() == size()) erase(value, first, count);
      }
      return shrinker.propose(candidate) ||
             shrinker.propose_edit(position, [&](Value& array) { erase(array, first, count); });
    });
  }
}

void delete_counted_runs(Shrinker& shrinker) {
  for (std::size_t counter = 0; counter < shrinker.best().values.size(); ++counter) {
    for_each_run(
        [&] { return count_at(shrinker.best(), counter); }, 1,
        [&](std::size_t first, std::size_t count) { return propose_without_rows(shrinker, counter, first, count); });
    for (std::size_t array = 0; array < counter; ++array) shorten_with_integer(shrinker, counter, array);
  }
}

}  // namespace warpdiff::input
