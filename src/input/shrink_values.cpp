#include <algorithm>
#include <cmath>
#include <map>

#include "input/shrink_passes.hpp"
#include "input/simplicity.hpp"

namespace warpdiff::input {
namespace {

template <class Propose>
void lower_float(Scalar scalar, Bits bits, Propose propose) {
  const Number number = to_number(scalar, bits);
  const auto propose_number = [&](Number simpler) {
    const Bits candidate = from_number(scalar, simpler);
    return complexity(scalar, candidate) < complexity(scalar, bits) && propose(candidate);
  };
  const Number largest = to_number(scalar, from_number(scalar, INFINITY) - 1);
  const Number sign = std::signbit(number) ? -1 : 1;
  for (const Number simpler : {Number{0}, Number{1}, Number{-1}, std::fabs(number), std::trunc(number),
                               std::trunc(number) + sign, sign / 2, sign * largest, sign * INFINITY, Number{NAN}}) {
    if (propose_number(simpler)) return;
  }
  if (!std::isfinite(number)) return;
  if (number == std::trunc(number)) {
    return search_down(from_number(scalar, 1), bits & ~sign_bit(scalar),
                       [&](Bits magnitude) { return propose_number(sign * std::trunc(to_number(scalar, magnitude))); });
  }
  for (unsigned dropped = traits(scalar).fraction_bits; dropped > 0; --dropped) {
    const Bits rounded_down = bits & ~low_bits(dropped);
    if (propose_number(to_number(scalar, rounded_down))) return;
    if (propose_number(to_number(scalar, rounded_down + (Bits{1} << dropped)))) return;
  }
}

// Offers `propose(bits)` simpler values of one component. `floor` is the simplest that its domain admits.
template <class Propose>
void lower(Scalar scalar, Bits bits, Bits floor, Propose propose) {
  if (is_float(scalar)) {
    if (bits != 0 && !(bits != floor && propose(floor))) lower_float(scalar, bits, propose);
    return;
  }
  const Complexity now = complexity(scalar, bits);
  if (bits == floor || (now.negative && propose(with_magnitude(scalar, now.magnitude, false)))) return;
  search_down(complexity(scalar, floor).magnitude, now.magnitude,
              [&](std::uint64_t magnitude) { return propose(with_magnitude(scalar, magnitude, now.negative)); });
}

// The components of one draw of the best input. Passes run on while that input changes, so every access is checked.
class Components {
 public:
  Components(Shrinker& shrinker, std::size_t position)
      : shrinker_(shrinker), position_(position), floor_(shrinker.floor_of(position, 1)) {}

  std::size_t count() const {
    const auto& values = shrinker_.best().values;
    const bool is_there = position_ < values.size() && same_type(values[position_].type, floor_.type);
    return is_there ? values[position_].component_count() : 0;
  }
  std::size_t stride() const { return floor_.type.components; }
  Bits at(std::size_t index) const { return shrinker_.best().values[position_].component(index); }
  Bits floor(std::size_t index) const {
    return floor_.data.empty() ? simplest_bits(floor_.type.scalar) : floor_.component(index % stride());
  }
  bool is_plain(std::size_t first, std::size_t size) const {
    for (std::size_t index = first; index < std::min(first + size, count()); ++index) {
      if (at(index) != floor(index)) return false;
    }
    return true;
  }

  template <class Edit>
  bool propose(std::size_t end, Edit edit) {
    return end <= count() && shrinker_.propose_edit(position_, edit);
  }

  void lower_each() {
    for (std::size_t index = 0; index < count(); ++index) {
      lower(floor_.type.scalar, at(index), floor(index),
            [&](Bits bits) { return propose(index + 1, [&](Value& value) { value.set_component(index, bits); }); });
    }
  }

  void flatten(std::size_t first, std::size_t size) {
    if (is_plain(first, size)) return;
    const bool flattened = propose(first + size, [&](Value& value) {
      for (std::size_t index = first; index < first + size; ++index) value.set_component(index, floor(index));
    });
    if (flattened || size == 1) return;
    flatten(first, size / 2);
    flatten(first + size / 2, size - size / 2);
  }

 private:
  Shrinker& shrinker_;
  std::size_t position_;
  Value floor_;
};

template <class Visit>
void for_each_draw(Shrinker& shrinker, Shape shape, Visit visit) {
  for (std::size_t position = 0; position < shrinker.best().values.size(); ++position) {
    if (shrinker.best().values[position].shape == shape) visit(position);
  }
}

template <class Visit>
void for_each_component_of(Input& input, Scalar scalar, Visit visit) {
  for (Value& value : input.values) {
    if (value.shape == Shape::choice || value.type.scalar != scalar) continue;
    for (std::size_t index = 0; index < value.component_count(); ++index) visit(value, index);
  }
}

void lower_together(Shrinker& shrinker, Scalar scalar, Bits shared) {
  const Input start = shrinker.best();
  lower(scalar, shared, simplest_bits(scalar), [&](Bits bits) {
    Input candidate = start;
    for_each_component_of(candidate, scalar, [&](Value& value, std::size_t index) {
      if (value.component(index) == shared) value.set_component(index, bits);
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
  for_each_draw(shrinker, Shape::choice, [&](std::size_t position) {
    const std::uint32_t taken = shrinker.best().values[position].option;
    for (std::uint32_t option = 0; option < taken; ++option) {
      const auto by_position = [&](Value& value) {
        value = {value.name, value.occurrence, Shape::choice, {}, option, {}};
      };
      if (shrinker.propose_edit(position, by_position)) break;
    }
  });
  for_each_draw(shrinker, Shape::scalar, [&](std::size_t position) { Components(shrinker, position).lower_each(); });
}

void flatten_runs(Shrinker& shrinker) {
  for_each_draw(shrinker, Shape::array, [&](std::size_t position) {
    Components components(shrinker, position);
    components.flatten(0, components.count());
  });
}

void lower_components(Shrinker& shrinker) {
  for_each_draw(shrinker, Shape::array, [&](std::size_t position) { Components(shrinker, position).lower_each(); });
}

void lower_equal_components(Shrinker& shrinker) {
  std::map<std::pair<Scalar, Bits>, std::size_t> counts;
  for (const Value& value : shrinker.best().values) {
    for (std::size_t index = 0; value.shape != Shape::choice && index < value.component_count(); ++index) {
      ++counts[{value.type.scalar, value.component(index)}];
    }
  }
  for (const auto& [component, count] : counts) {
    if (count > 1) lower_together(shrinker, component.first, component.second);
  }
}

void move_elements_back(Shrinker& shrinker) {
  for_each_draw(shrinker, Shape::array, [&](std::size_t position) {
    Components components(shrinker, position);
    const std::size_t stride = components.stride();
    const auto size = [&] { return components.count() / stride; };
    for (std::size_t from = size(); from-- > 0;) {
      if (components.is_plain(from * stride, stride)) continue;
      for (std::size_t distance = std::bit_floor(size()); distance > 0; distance /= 2) {
        const std::size_t to = from + distance;
        if (to >= size() || !components.is_plain(to * stride, stride)) continue;
        const auto swap = [&](Value& value) { std::swap_ranges(value.at(from), value.at(from + 1), value.at(to)); };
        if (components.propose((to + 1) * stride, swap)) break;
      }
    }
  });
}

}  // namespace warpdiff::input
