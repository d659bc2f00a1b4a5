#include "tool/triage/enlarge.hpp"

#include <algorithm>

#include "input/values/edit.hpp"
#include "support/random.hpp"

namespace warpdiff::triage {
namespace {

bool is_integer_draw(const input::Value& value) {
  return value.shape == input::Shape::scalar && input::is_integer(value.type.scalar) && value.type.components == 1;
}

bool is_extent_in(const input::Input& input, input::Bits number) {
  return std::any_of(input.values.begin(), input.values.end(), [&](const input::Value& value) {
    return std::count(value.extents.begin(), value.extents.end(), number) != 0;
  });
}

// Most ranges hold the numbers from 0 to 1, or to 100. It is a plain array, which the draw cuts to its shape.
void vary_elements(input::Value& tensor, std::uint64_t seed) {
  constexpr std::size_t kCount = 1 << 22;
  const auto [scalar, width] = tensor.type;
  input::Segment varied{.pattern = input::Pattern::uniform,
                        .count = kCount,
                        .elements = Bytes(2 * input::size_of(tensor.type)),
                        .seed = seed};
  for (std::size_t component = 0; component < width; ++component)
    input::store(scalar, varied.elements.data(), width + component,
                 input::from_number(scalar, input::is_float(scalar) ? 1 : 100));
  tensor.clear();
  tensor.extents = {};
  tensor.recipe = {varied};
}

}  // namespace

std::vector<input::Input> enlargements_of(input::Input input) {
  constexpr std::size_t kMostTries = 5;
  for (input::Value& value : input.values) {
    // Elements are picked at random, since repeating them in order would create a period. Every array uses the same
    // random numbers, so parallel arrays stay aligned.
    Random random;
    const std::size_t size = value.shape == input::Shape::array ? value.size() : 0;
    while (size != 0 && value.size() < kEnoughElements)
      input::insert(value, value.size(), input::slice(value, random.below(size), 1));
  }
  std::vector<input::Input> inputs{input};
  for (std::size_t position = 0; position < input.values.size() && inputs.size() < kMostTries; ++position) {
    const input::ElementType type = input.values[position].type;
    if (!is_integer_draw(input.values[position])) continue;
    inputs.emplace_back(input).values[position].set_component(0, input::from_integer(type.scalar, kEnoughElements));
  }
  return inputs;
}

std::vector<input::Input> enlarged_tensors(const input::Input& input) {
  // Each raises the last extent by one number, and the others by another. Only multiples of a tile keep a remainder.
  constexpr std::array<std::pair<input::Bits, input::Bits>, 4> kRaises{{{36, 6}, {32, 8}, {8, 8}, {0, 0}}};
  std::vector<input::Input> inputs;
  for (const auto& [of_last, of_others] : kRaises) {
    input::Input& larger = inputs.emplace_back(input);
    bool is_last = true;
    for (std::size_t position = larger.values.size(); position-- > 0;) {
      input::Value& value = larger.values[position];
      if (value.is_tensor()) vary_elements(value, position + 1);
      if (!is_integer_draw(value) || !is_extent_in(input, value.component(0))) continue;
      const input::Bits raised = value.component(0) + (std::exchange(is_last, false) ? of_last : of_others);
      value.set_component(0, input::from_number(value.type.scalar, static_cast<input::Number>(raised)));
    }
  }
  return inputs;
}

}  // namespace warpdiff::triage
