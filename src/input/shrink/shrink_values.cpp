// Passes that lower the numbers which an input holds. In a recipe those are the elements of its segments.
#include <map>

#include "input/shrink/shrink_passes.hpp"
#include "input/values/edit.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::input {
namespace {

// Where the value holds its `index`th component, or null.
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

void lower_each(Shrinker& shrinker, Slot slot) {
  if (shrinker.size_at(slot) == 0) return;
  const Value floor = shrinker.simplest_element(slot);
  const Scalar scalar = floor.type.scalar;
  const std::size_t stride = floor.type.components;
  const auto held = [&](std::size_t index) {
    const Value* value = slot.in(shrinker.best());
    return value != nullptr && same_type(value->type, floor.type) ? held_component(*value, index) : nullptr;
  };
  for (std::size_t index = 0; held(index) != nullptr; ++index) {
    lower_number(scalar, load(scalar, held(index), 0), floor.component(index % stride), [&](Bits bits) {
      return held(index) != nullptr &&
             shrinker.propose_edit(slot, [&](Value& value) { store(scalar, held_component(value, index), 0, bits); });
    });
  }
}

// Calls `visit(scalar, pointer)` for each component that the input holds.
template <class AnyInput, class Visit>
void for_each_held_component(AnyInput& input, Visit visit) {
  for (auto& value : input.values) {
    if (value.shape == Shape::choice) continue;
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
  for_each_slot(shrinker, Shape::choice, [&](Slot slot) {
    const std::uint32_t taken = slot.in(shrinker.best())->option;
    for (std::uint32_t option = 0; option < taken; ++option) {
      const auto by_position = [&](Value& value) {
        value = {value.name, value.occurrence, Shape::choice, {}, option, {}};
      };
      if (shrinker.propose_edit(slot, by_position)) break;
    }
  });
  for_each_slot(shrinker, Shape::scalar, [&](Slot slot) { lower_each(shrinker, slot); });
}

void lower_components(Shrinker& shrinker) {
  for_each_slot(shrinker, Shape::array, [&](Slot slot) { lower_each(shrinker, slot); });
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
