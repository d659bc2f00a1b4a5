// Passes that keep every size. They reset elements to the simplest one, or gather the other elements together.
#include <cmath>
#include <utility>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::input {
namespace {

// The indices of the components in a run that differ from those of the element `simplest_element`. It finds at most
// `most`.
std::vector<std::size_t> differing_components(const Value& value, const Value& simplest_element, std::size_t most,
                                              std::size_t first = 0, std::size_t count = SIZE_MAX) {
  std::vector<std::size_t> found;
  if (!same_type(value.type, simplest_element.type)) return found;
  const std::size_t stride = simplest_element.type.components;
  const std::size_t end = std::min(value.size(), first + std::min(count, value.size()));
  const auto scan = [&](std::size_t from, std::size_t to) {
    for (std::size_t index = std::max(from, first) * stride; index < std::min(to, end) * stride && found.size() < most;
         ++index) {
      if (value.component(index) != simplest_element.component(index % stride)) found.push_back(index);
    }
  };
  if (!value.is_recipe()) scan(0, end);
  std::size_t start = 0;
  for (const Segment& segment : value.recipe) {
    if (segment.elements != simplest_element.data) scan(start, start + segment.count);
    start += segment.count;
  }
  return found;
}

// Gathering a few of a recipe's many elements would only cut it into ever more segments.
bool is_dense_recipe(const Value& array, const Value& simplest_element) {
  constexpr std::size_t kFew = 32;
  return array.is_recipe() && differing_components(array, simplest_element, kFew).size() == kFew;
}

// Tries to reset a whole run, and if that fails, each of its halves in the same way.
template <class IsSimplest, class Reset>
void reset_by_halves(std::size_t first, std::size_t count, std::size_t& trials_left, IsSimplest is_simplest,
                     Reset reset) {
  if (trials_left == 0 || is_simplest(first, count)) return;
  --trials_left;
  if (reset(first, count) || count == 1) return;
  reset_by_halves(first, count / 2, trials_left, is_simplest, reset);
  reset_by_halves(first + count / 2, count - count / 2, trials_left, is_simplest, reset);
}

void reset_array(Shrinker& shrinker, ValuePath path) {
  // Enough to find a few elements that matter. A failure that needs most of a recipe would otherwise get it listed.
  constexpr std::size_t kRecipeTrials = 256;
  if (shrinker.size_at(path) == 0) return;
  const Value simplest_element = shrinker.simplest_element(path);
  const auto is_simplest = [&](std::size_t first, std::size_t count) {
    return first + count > shrinker.size_at(path) || count == 0 ||
           differing_components(*path.in(shrinker.best()), simplest_element, 1, first, count).empty();
  };
  const auto reset = [&](std::size_t first, std::size_t count) {
    constexpr std::size_t kMostSegments = 64;
    return shrinker.propose_edit(path, [&](Value& array) {
      const Recipe before = array.recipe;
      fill(array, first, count, simplest_element);
      if (array.recipe.size() > std::max(before.size(), kMostSegments)) array.recipe = before;
    });
  };
  std::size_t trials_left = is_large(simplest_element.type, shrinker.size_at(path)) ? kRecipeTrials : SIZE_MAX;
  reset_by_halves(0, shrinker.size_at(path), trials_left, is_simplest, reset);
}

void reset_list(Shrinker& shrinker, ValuePath path) {
  const auto is_empty = [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      if (shrinker.size_at({path.position, row}) != 0) return false;
    }
    return true;
  };
  const auto empty = [&](std::size_t first, std::size_t count) {
    return shrinker.propose_edit(path, [&](Value& list) {
      for (std::size_t row = first; row < std::min(first + count, list.rows.size()); ++row) list.rows[row].clear();
    });
  };
  std::size_t trials_left = SIZE_MAX;
  reset_by_halves(0, shrinker.size_at(path), trials_left, is_empty, empty);
}

// Refers to one number in an input.
struct NumberRef {
  ValuePath path;
  std::size_t component;

  std::optional<Number> in(const Input& input) const {
    const Value* value = path.in(input);
    if (value == nullptr || component >= value->component_count()) return std::nullopt;
    return to_number(value->type.scalar, value->component(component));
  }

  void set(Input& input, Number number) const {
    path.in(input)->set_component(component, from_number(path.in(input)->type.scalar, number));
  }
};

enum class Transferred { all, part, nothing };

// Adds what `from` has above `simplest` to `to`, as far as the range of `to` allows.
Transferred transfer(Shrinker& shrinker, const NumberRef& from, const NumberRef& to, Number simplest) {
  const std::optional<Number> given = from.in(shrinker.best());
  const std::optional<Number> had = to.in(shrinker.best());
  if (!given || !had || !std::isfinite(*given + *had)) return Transferred::nothing;
  const Number sum = *given + *had;
  Input candidate = shrinker.best();
  from.set(candidate, simplest);
  to.set(candidate, sum - simplest);
  const Number held = to.in(shrinker.observe(candidate)).value_or(sum - simplest);
  if (from.in(shrinker.best()) != given) return Transferred::all;
  if (held == *had) return Transferred::part;
  if (held == sum - simplest || !std::isfinite(held)) return Transferred::nothing;
  from.set(candidate, sum - held);
  return shrinker.propose(candidate) ? Transferred::part : Transferred::nothing;
}

bool holds_numbers(const Value& value) { return is_integer(value.type.scalar) || is_float(value.type.scalar); }

// Adds the numbers at the array's front to those at its end.
void merge_in_array(Shrinker& shrinker, ValuePath path) {
  constexpr std::size_t kMostTerms = 4096;
  constexpr std::size_t kMostFailures = 8;
  if (shrinker.size_at(path) < 2 || !holds_numbers(*path.in(shrinker.best()))) return;
  const Value simplest_element = shrinker.simplest_element(path);
  if (shrinker.size_at(path) < 2 || is_dense_recipe(*path.in(shrinker.best()), simplest_element)) return;
  const std::vector<std::size_t> terms = differing_components(*path.in(shrinker.best()), simplest_element, kMostTerms);
  std::size_t end = terms.size();
  std::size_t failures = 0;
  for (std::size_t next = 0; next + 1 < end && failures < kMostFailures;) {
    const Number simplest = to_number(simplest_element.type.scalar,
                                      simplest_element.component(terms[next] % simplest_element.type.components));
    const Transferred transferred = transfer(shrinker, {path, terms[next]}, {path, terms[end - 1]}, simplest);
    if (transferred == Transferred::part) {
      --end;
    } else {
      ++next;
    }
    failures += transferred == Transferred::nothing ? 1 : 0;
  }
}

void merge_scalars(Shrinker& shrinker) {
  std::optional<ValuePath> previous;
  for_each_path(shrinker, Shape::scalar, [&](ValuePath path) {
    const Value& value = *path.in(shrinker.best());
    if (!holds_numbers(value) || value.type.components != 1) return;
    const std::optional<ValuePath> from = std::exchange(previous, path);
    if (!from || !same_type(from->in(shrinker.best())->type, value.type)) return;
    const Value simplest_element = shrinker.simplest_element(*from);
    const Number simplest = to_number(simplest_element.type.scalar, simplest_element.component(0));
    if (NumberRef{*from, 0}.in(shrinker.best()) != simplest) transfer(shrinker, {*from, 0}, {path, 0}, simplest);
  });
}

// Swaps two elements in one sequence. If that fails, it swaps them in all sequences of that size, which are likely to
// be parallel.
bool propose_swap(Shrinker& shrinker, ValuePath path, std::size_t a, std::size_t b) {
  const std::size_t size = shrinker.size_at(path);
  if (b >= size) return false;
  Input candidate = shrinker.best();
  swap_within(*path.in(candidate), a, b);
  if (!is_simpler(candidate, shrinker.best())) return false;
  if (shrinker.propose(candidate)) return true;
  for (Value& other : candidate.values) {
    if (!path.row && other.is_sequence() && other.size() == size && &other != path.in(candidate))
      swap_within(other, a, b);
  }
  return is_simpler(candidate, shrinker.best()) && shrinker.propose(candidate);
}

// Moves each of `movers`, which are ascending indices, as far towards the end as it can go.
void move_back(Shrinker& shrinker, ValuePath path, const std::vector<std::size_t>& movers) {
  std::size_t end = shrinker.size_at(path);  // later movers have taken the places from here on
  for (auto mover = movers.rbegin(); mover != movers.rend() && *mover < end; ++mover) {
    std::size_t at = *mover;
    if (at + 1 < end && propose_swap(shrinker, path, at, end - 1)) at = end - 1;
    for (std::size_t distance = std::bit_floor(end - 1 - at); distance > 0; distance /= 2) {
      if (at + distance < end && propose_swap(shrinker, path, at, at + distance)) at += distance;
    }
    end = at;
    while (propose_swap(shrinker, path, at, at + 1)) ++at;  // past those that are simpler
  }
}

}  // namespace

void reset_runs(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::list, [&](ValuePath path) { reset_list(shrinker, path); });
  for_each_path(shrinker, Shape::array, [&](ValuePath path) { reset_array(shrinker, path); });
}

void simplify_segments(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::array, [&](ValuePath path) {
    const auto recipe_size = [&] { return shrinker.size_at(path) == 0 ? 0 : path.in(shrinker.best())->recipe.size(); };
    for (std::size_t index = 0; index < recipe_size(); ++index) {
      const Value array = *path.in(shrinker.best());
      const Segment& segment = array.recipe[index];
      Value listed = empty_array(array.type);
      listed.data = segment.elements;
      for (const std::size_t element : {std::size_t{0}, listed.size() - 1}) {
        const Segment constant{
            .pattern = Pattern::repeat, .count = segment.count, .elements = slice(listed, element, 1).data};
        if (shrinker.propose_edit(path, [&](Value& edited) { edited.recipe[index] = constant; })) break;
      }
    }
  });
}

void merge_sums(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::array, [&](ValuePath path) { merge_in_array(shrinker, path); });
  merge_scalars(shrinker);
}

void move_elements_back(Shrinker& shrinker) {
  constexpr std::size_t kMostMovers = 64;
  for_each_path(shrinker, Shape::list, [&](ValuePath path) {
    std::vector<std::size_t> movers;
    for (std::size_t row = 0; row < shrinker.size_at(path); ++row) {
      if (shrinker.size_at({path.position, row}) != 0) movers.push_back(row);
    }
    move_back(shrinker, path, movers);
  });
  for_each_path(shrinker, Shape::array, [&](ValuePath path) {
    if (shrinker.size_at(path) < 2) return;
    const Value simplest_element = shrinker.simplest_element(path);
    if (shrinker.size_at(path) < 2 || is_dense_recipe(*path.in(shrinker.best()), simplest_element)) return;
    std::vector<std::size_t> movers = differing_components(*path.in(shrinker.best()), simplest_element, kMostMovers);
    for (std::size_t& mover : movers) mover /= simplest_element.type.components;
    movers.erase(std::unique(movers.begin(), movers.end()), movers.end());
    move_back(shrinker, path, movers);
  });
}

}  // namespace warpdiff::input
