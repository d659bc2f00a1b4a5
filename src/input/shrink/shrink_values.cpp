// Passes that lower the numbers which an input holds. In a recipe those are the elements of its segments.
#include <map>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::input {
namespace {

// A pointer to the `index`th component that the value stores, or null. A recipe stores only its segments' elements.
template <class AnyValue>
auto* held_component(AnyValue& value, std::size_t index) {
  decltype(value.data.data()) found = nullptr;
  std::size_t offset = index * size_of(value.type.scalar);
  for_each_block(value, [&](auto& block) {
    if (found == nullptr && offset < block.size()) found = &block[offset];
    offset -= block.size();
  });
  return found;
}

void lower_each(Shrinker& shrinker, ValuePath path) {
  if (shrinker.size_at(path) == 0) return;
  const Value simplest = shrinker.simplest_element(path);
  const Scalar scalar = simplest.type.scalar;
  const std::size_t stride = simplest.type.components;
  const auto held = [&](std::size_t index) {
    const Value* value = path.in(shrinker.best());
    return value != nullptr && same_type(value->type, simplest.type) ? held_component(*value, index) : nullptr;
  };
  for (std::size_t index = 0; held(index) != nullptr; ++index) {
    lower_number(scalar, load(scalar, held(index), 0), simplest.component(index % stride), [&](Bits bits) {
      return held(index) != nullptr &&
             shrinker.propose_edit(path, [&](Value& value) { store(scalar, held_component(value, index), 0, bits); });
    });
  }
}

// Calls `visit(scalar, pointer)` for each component that the input holds.
template <class AnyInput, class Visit>
void for_each_held_component(AnyInput& input, Visit visit) {
  for (auto& value : input.values) {
    if (value.shape == Shape::choice || value.shape == Shape::layout) continue;
    for_each_block(value, [&](auto& block) {
      for (std::size_t at = 0; at < block.size(); at += size_of(value.type.scalar))
        visit(value.type.scalar, &block[at]);
    });
  }
}

void lower_together(Shrinker& shrinker, Scalar scalar, Bits shared) {
  const Input start = shrinker.best();
  lower_number(scalar, shared, simplest_bits(scalar), [&](Bits bits) {
    Input candidate = start;
    for_each_held_component(candidate, [&](Scalar held, std::uint8_t* component) {
      if (held == scalar && load(scalar, component, 0) == shared) store(scalar, component, 0, bits);
    });
    return shrinker.propose(candidate);
  });
}

}  // namespace

void reset_settings(Shrinker& shrinker) {
  Input candidate = shrinker.best();
  candidate.poison = kDefaultPoison;
  shrinker.propose(candidate);
  search_down(0, shrinker.best().schedule, [&](std::uint64_t schedule) {
    candidate = shrinker.best();
    candidate.schedule = schedule;
    return shrinker.propose(candidate);
  });
}

void lower_scalars(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::choice, [&](ValuePath path) {
    const std::uint32_t taken = path.in(shrinker.best())->option;
    for (std::uint32_t option = 0; option < taken; ++option) {
      const auto by_position = [&](Value& value) {
        value = {.name = value.name, .occurrence = value.occurrence, .shape = Shape::choice, .option = option};
      };
      if (shrinker.propose_edit(path, by_position)) break;
    }
  });
  for_each_path(shrinker, Shape::scalar, [&](ValuePath path) { lower_each(shrinker, path); });
}

void lower_components(Shrinker& shrinker) {
  for_each_path(shrinker, Shape::array, [&](ValuePath path) { lower_each(shrinker, path); });
}

void lower_equal_components(Shrinker& shrinker) {
  std::map<std::pair<Scalar, Bits>, std::size_t> counts;
  for_each_held_component(shrinker.best(), [&](Scalar scalar, const std::uint8_t* component) {
    ++counts[{scalar, load(scalar, component, 0)}];
  });
  for (const auto& [component, count] : counts) {
    if (count > 1) lower_together(shrinker, component.first, component.second);
  }
}

}  // namespace warpdiff::input
