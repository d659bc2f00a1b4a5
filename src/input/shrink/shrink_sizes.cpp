// Passes that make an input shorter. Deleting from the middle is in shrink_runs.cpp.
#include <map>
#include <set>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"

namespace warpdiff::input {
namespace {

void cut_ends_of(Shrinker& shrinker, ValuePath path) {
  if (shrinker.size_at(path) == 0) return;
  const std::size_t least = shrinker.least_size(path);
  for (const bool keeps_front : {true, false}) {
    search_down(least, shrinker.size_at(path), [&](std::size_t size) {
      return shrinker.propose_edit(path, [&](Value& value) {
        erase(value, keeps_front ? size : 0, value.size() - std::min(size, value.size()));
      });
    });
  }
}

bool propose_without_iteration(Shrinker& shrinker, std::size_t first) {
  Input candidate = shrinker.best();
  std::vector<Value>& values = candidate.values;
  const auto start = values.begin() + static_cast<std::ptrdiff_t>(first);
  const auto has_same_name = [name = start->name](const Value& value) { return value.name == name; };
  const auto next = std::find_if(start + 1, values.end(), has_same_name);
  if (next == values.end()) return false;
  const auto iterations = static_cast<std::size_t>(std::count_if(values.begin(), values.end(), has_same_name));
  values.erase(start, next);
  std::map<std::string, std::uint32_t> occurrences;
  for (Value& value : values) value.occurrence = occurrences[value.name]++;

  // Either an earlier draw counts the iterations, and must be lowered too, or a draw inside the loop ends it.
  for (std::size_t counter = 0; counter < first; ++counter) {
    if (count_at(candidate, counter) != iterations) continue;
    values[counter].set_component(0, iterations - 1);
    if (shrinker.propose(candidate)) return true;
    values[counter].set_component(0, iterations);
  }
  return shrinker.propose(candidate);
}

// Calls `visit(array)` for each array and row whose elements are listed.
template <class AnyInput, class Visit>
void for_each_listed_array(AnyInput& input, Visit visit) {
  for (auto& value : input.values) {
    if (value.shape == Shape::array && !value.is_recipe()) visit(value);
    for (auto& row : value.rows) {
      if (!row.is_recipe()) visit(row);
    }
  }
}

void propose_counts(Shrinker& shrinker, std::size_t lowered, std::size_t raised) {
  const std::size_t high = count_at(shrinker.best(), lowered);
  const std::size_t low = count_at(shrinker.best(), raised);
  if (high < 2 || low == 0 || high > UINT32_MAX || low > UINT32_MAX) return;
  const std::size_t product = high * low;
  for (const auto& [less, more] : {std::pair<std::size_t, std::size_t>{1, product},
                                   {product / (low + 1), low + 1},
                                   {high - 1, (product + high - 2) / (high - 1)}}) {
    Input candidate = shrinker.best();
    candidate.values[lowered].set_component(0, less);
    candidate.values[raised].set_component(0, from_number(candidate.values[raised].type.scalar, more));
    // A tensor's elements keep their order, and not their coordinates, so that none is lost.
    for (Value& value : candidate.values) {
      if (value.is_tensor()) value.extents = {};
    }
    if (shrinker.propose(candidate)) return;
  }
}

}  // namespace

std::size_t count_at(const Input& input, std::size_t position) {
  if (position >= input.values.size()) return 0;
  const Value& value = input.values[position];
  if (value.shape != Shape::scalar || value.type.components != 1 || !is_integer(value.type.scalar)) return 0;
  return to_number(value.type.scalar, value.component(0)) > 0 ? value.component(0) : 0;
}

void cut_ends(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::list, [&](ValuePath path) {
    cut_ends_of(shrinker, path);
    // All at once, since there may be too many rows to cut each.
    shrinker.propose_edit(path, [](Value& list) {
      for (Value& row : list.rows) row.clear();
    });
  });
  for_each_path(shrinker, Shape::array, [&](ValuePath path) { cut_ends_of(shrinker, path); });
}

void delete_iterations(Shrinker& shrinker) {
  for (std::size_t first = 0; first < shrinker.best().values.size();) {
    if (!propose_without_iteration(shrinker, first)) ++first;
  }
}

void delete_equal_elements(Shrinker& shrinker) {
  constexpr std::size_t kMostElements = 32;
  std::set<Bytes> elements;
  for_each_listed_array(shrinker.best(), [&](const Value& array) {
    for (std::size_t index = 0; index < array.size() && elements.size() < kMostElements; ++index) {
      elements.insert(slice(array, index, 1).data);
    }
  });
  for (const Bytes& element : elements) {
    Input candidate = shrinker.best();
    for_each_listed_array(candidate, [&](Value& array) {
      if (size_of(array.type) != element.size()) return;
      Bytes kept;
      for (std::size_t index = 0; index < array.size(); ++index) {
        if (!std::equal(element.begin(), element.end(), array.at(index)))
          kept.insert(kept.end(), array.at(index), array.at(index + 1));
      }
      array.data = std::move(kept);
    });
    shrinker.propose(candidate);
  }
}

void join_rows(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::list, [&](ValuePath path) {
    for (std::size_t row = 0; row + 1 < shrinker.size_at(path);) {
      const auto join = [&](bool keeps_count) {
        return shrinker.size_at({path.position, row}) != 0 && shrinker.propose_edit(path, [&](Value& list) {
          insert(list.rows[row + 1], 0, list.rows[row]);
          if (keeps_count) {
            list.rows[row].clear();
          } else {
            erase(list, row, 1);
          }
        });
      };
      if (join(/*keeps_count=*/false)) continue;
      join(/*keeps_count=*/true);
      ++row;
    }
  });
}

void trade_counts(Shrinker& shrinker) {
  constexpr std::size_t kMostCounts = 6;
  std::vector<std::size_t> counts;
  for (std::size_t position = 0; position < shrinker.best().values.size() && counts.size() < kMostCounts; ++position) {
    if (count_at(shrinker.best(), position) != 0) counts.push_back(position);
  }
  for (const std::size_t lowered : counts) {
    for (const std::size_t raised : counts) {
      if (lowered != raised) propose_counts(shrinker, lowered, raised);
    }
  }
}

}  // namespace warpdiff::input
