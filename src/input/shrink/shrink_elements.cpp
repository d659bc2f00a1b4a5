// Passes that make elements plain, or gather those that are not, and keep every size.
#include <cmath>
#include <utility>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::input {
namespace {

// The components of a run that differ from those of `plain`, an element. It stops at `most` of them.
std::vector<std::size_t> unplain_components(const Value& value, const Value& plain, std::size_t most,
                                            std::size_t first = 0, std::size_t count = SIZE_MAX) {
  std::vector<std::size_t> found;
  if (!same_type(value.type, plain.type)) return found;
  const std::size_t stride = plain.type.components;
  const std::size_t end = std::min(value.size(), first + std::min(count, value.size()));
  const auto scan = [&](std::size_t from, std::size_t to) {
    for (std::size_t index = std::max(from, first) * stride; index < std::min(to, end) * stride && found.size() < most;
         ++index) {
      if (value.component(index) != plain.component(index % stride)) found.push_back(index);
    }
  };
  if (!value.is_recipe()) scan(0, end);
  std::size_t start = 0;
  for (const Segment& segment : value.recipe) {
    if (segment.elements != plain.data) scan(start, start + segment.count);
    start += segment.count;
  }
  return found;
}

// Gathering a few of a recipe's many elements would only cut it into ever more segments.
bool is_dense_recipe(const Value& array, const Value& plain) {
  constexpr std::size_t kFew = 32;
  return array.is_recipe() && unplain_components(array, plain, kFew).size() == kFew;
}

// Halves a run for as long as it cannot be made plain as a whole.
template <class IsPlain, class Flatten>
void flatten_by_halves(std::size_t first, std::size_t count, std::size_t& trials_left, IsPlain is_plain,
                       Flatten flatten) {
  if (trials_left == 0 || is_plain(first, count)) return;
  --trials_left;
  if (flatten(first, count) || count == 1) return;
  flatten_by_halves(first, count / 2, trials_left, is_plain, flatten);
  flatten_by_halves(first + count / 2, count - count / 2, trials_left, is_plain, flatten);
}

void flatten_array(Shrinker& shrinker, Slot slot) {
  // Enough to find a few needles. A failure that needs most of a recipe would otherwise have it listed.
  constexpr std::size_t kRecipeTrials = 256;
  if (shrinker.size_at(slot) == 0) return;
  const Value plain = shrinker.simplest_element(slot);
  const auto is_plain = [&](std::size_t first, std::size_t count) {
    return first + count > shrinker.size_at(slot) || count == 0 ||
           unplain_components(*slot.in(shrinker.best()), plain, 1, first, count).empty();
  };
  const auto flatten = [&](std::size_t first, std::size_t count) {
    constexpr std::size_t kMostSegments = 64;
    return shrinker.propose_edit(slot, [&](Value& array) {
      const Recipe before = array.recipe;
      fill(array, first, count, plain);
      if (array.recipe.size() > std::max(before.size(), kMostSegments)) array.recipe = before;
    });
  };
  std::size_t trials_left = is_large(plain.type, shrinker.size_at(slot)) ? kRecipeTrials : SIZE_MAX;
  flatten_by_halves(0, shrinker.size_at(slot), trials_left, is_plain, flatten);
}

void flatten_list(Shrinker& shrinker, Slot slot) {
  const auto is_empty = [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      if (shrinker.size_at({slot.position, row}) != 0) return false;
    }
    return true;
  };
  const auto empty = [&](std::size_t first, std::size_t count) {
    return shrinker.propose_edit(slot, [&](Value& list) {
      for (std::size_t row = first; row < std::min(first + count, list.rows.size()); ++row) list.rows[row].clear();
    });
  };
  std::size_t trials_left = SIZE_MAX;
  flatten_by_halves(0, shrinker.size_at(slot), trials_left, is_empty, empty);
}

// One number of the best input.
struct Term {
  Slot slot;
  std::size_t component;

  std::optional<Number> in(const Input& input) const {
    const Value* value = slot.in(input);
    if (value == nullptr || component >= value->component_count()) return std::nullopt;
    return to_number(value->type.scalar, value->component(component));
  }

  void set(Input& input, Number number) const {
    slot.in(input)->set_component(component, from_number(slot.in(input)->type.scalar, number));
  }
};

enum class Poured { all, part, nothing };

// Adds what `from` has above `floor` to `to`, as far as the range of `to` allows.
Poured pour(Shrinker& shrinker, const Term& from, const Term& to, Number floor) {
  const std::optional<Number> given = from.in(shrinker.best());
  const std::optional<Number> had = to.in(shrinker.best());
  if (!given || !had || !std::isfinite(*given + *had)) return Poured::nothing;
  const Number sum = *given + *had;
  Input candidate = shrinker.best();
  from.set(candidate, floor);
  to.set(candidate, sum - floor);
  const Number held = to.in(shrinker.observe(candidate)).value_or(sum - floor);
  if (from.in(shrinker.best()) != given) return Poured::all;
  if (held == *had) return Poured::part;
  if (held == sum - floor || !std::isfinite(held)) return Poured::nothing;
  from.set(candidate, sum - held);
  return shrinker.propose(candidate) ? Poured::part : Poured::nothing;
}

bool holds_numbers(const Value& value) { return is_integer(value.type.scalar) || is_float(value.type.scalar); }

// Fills the array from its end with what its front holds.
void merge_in_array(Shrinker& shrinker, Slot slot) {
  constexpr std::size_t kMostTerms = 4096;
  constexpr std::size_t kMostFailures = 8;
  if (shrinker.size_at(slot) < 2 || !holds_numbers(*slot.in(shrinker.best()))) return;
  const Value plain = shrinker.simplest_element(slot);
  if (shrinker.size_at(slot) < 2 || is_dense_recipe(*slot.in(shrinker.best()), plain)) return;
  const std::vector<std::size_t> terms = unplain_components(*slot.in(shrinker.best()), plain, kMostTerms);
  std::size_t end = terms.size();
  std::size_t failures = 0;
  for (std::size_t next = 0; next + 1 < end && failures < kMostFailures;) {
    const Number floor = to_number(plain.type.scalar, plain.component(terms[next] % plain.type.components));
    const Poured poured = pour(shrinker, {slot, terms[next]}, {slot, terms[end - 1]}, floor);
    poured == Poured::part ? --end : ++next;
    failures += poured == Poured::nothing ? 1 : 0;
  }
}

void merge_scalars(Shrinker& shrinker) {
  std::optional<Slot> previous;
  for_each_slot(shrinker, Shape::scalar, [&](Slot slot) {
    const Value& value = *slot.in(shrinker.best());
    if (!holds_numbers(value) || value.type.components != 1) return;
    const std::optional<Slot> from = std::exchange(previous, slot);
    if (!from || !same_type(from->in(shrinker.best())->type, value.type)) return;
    const Value plain = shrinker.simplest_element(*from);
    const Number floor = to_number(plain.type.scalar, plain.component(0));
    if (Term{*from, 0}.in(shrinker.best()) != floor) pour(shrinker, {*from, 0}, {slot, 0}, floor);
  });
}

// In one sequence, or else in all of its size, which are likely to be parallel.
bool propose_swap(Shrinker& shrinker, Slot slot, std::size_t a, std::size_t b) {
  const std::size_t size = shrinker.size_at(slot);
  if (b >= size) return false;
  Input candidate = shrinker.best();
  swap_within(*slot.in(candidate), a, b);
  if (!is_simpler(candidate, shrinker.best())) return false;
  if (shrinker.propose(candidate)) return true;
  for (Value& other : candidate.values) {
    if (!slot.row && other.is_sequence() && other.size() == size && &other != slot.in(candidate))
      swap_within(other, a, b);
  }
  return is_simpler(candidate, shrinker.best()) && shrinker.propose(candidate);
}

// `movers` ascend.
void move_back(Shrinker& shrinker, Slot slot, const std::vector<std::size_t>& movers) {
  std::size_t end = shrinker.size_at(slot);  // of the places that no later mover has taken
  for (auto mover = movers.rbegin(); mover != movers.rend() && *mover < end; ++mover) {
    std::size_t at = *mover;
    if (at + 1 < end && propose_swap(shrinker, slot, at, end - 1)) at = end - 1;
    for (std::size_t distance = std::bit_floor(end - 1 - at); distance > 0; distance /= 2) {
      if (at + distance < end && propose_swap(shrinker, slot, at, at + distance)) at += distance;
    }
    end = at;
    while (propose_swap(shrinker, slot, at, at + 1)) ++at;  // past those that are simpler
  }
}

}  // namespace

void flatten_runs(Shrinker& shrinker) {
  for_each_slot(shrinker, Shape::list, [&](Slot slot) { flatten_list(shrinker, slot); });
  for_each_slot(shrinker, Shape::array, [&](Slot slot) { flatten_array(shrinker, slot); });
}

// A pattern becomes one of its own elements: the first that is listed, or the last, which is its upper bound.
void simplify_segments(Shrinker& shrinker) {
  for_each_slot(shrinker, Shape::array, [&](Slot slot) {
    const auto recipe_size = [&] { return shrinker.size_at(slot) == 0 ? 0 : slot.in(shrinker.best())->recipe.size(); };
    for (std::size_t index = 0; index < recipe_size(); ++index) {
      const Value array = *slot.in(shrinker.best());
      const Segment& segment = array.recipe[index];
      Value listed = empty_array(array.type);
      listed.data = segment.elements;
      for (const std::size_t element : {std::size_t{0}, listed.size() - 1}) {
        const Segment constant{Pattern::repeat, segment.count, slice(listed, element, 1).data};
        if (shrinker.propose_edit(slot, [&](Value& edited) { edited.recipe[index] = constant; })) break;
      }
    }
  });
}

void merge_sums(Shrinker& shrinker) {
  for_each_slot(shrinker, Shape::array, [&](Slot slot) { merge_in_array(shrinker, slot); });
  merge_scalars(shrinker);
}

void move_elements_back(Shrinker& shrinker) {
  constexpr std::size_t kMostMovers = 64;
  for_each_slot(shrinker, Shape::list, [&](Slot slot) {
    std::vector<std::size_t> movers;
    for (std::size_t row = 0; row < shrinker.size_at(slot); ++row) {
      if (shrinker.size_at({slot.position, row}) != 0) movers.push_back(row);
    }
    move_back(shrinker, slot, movers);
  });
  for_each_slot(shrinker, Shape::array, [&](Slot slot) {
    if (shrinker.size_at(slot) < 2) return;
    const Value plain = shrinker.simplest_element(slot);
    if (shrinker.size_at(slot) < 2 || is_dense_recipe(*slot.in(shrinker.best()), plain)) return;
    std::vector<std::size_t> movers = unplain_components(*slot.in(shrinker.best()), plain, kMostMovers);
    for (std::size_t& mover : movers) mover /= plain.type.components;
    movers.erase(std::unique(movers.begin(), movers.end()), movers.end());
    move_back(shrinker, slot, movers);
  });
}

}  // namespace warpdiff::input
