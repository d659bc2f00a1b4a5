#include "input/domain.hpp"

#include <cmath>

#include "input/simplicity.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

void validate_bounds(const Domain& domain) {
  const Scalar scalar = domain.type.scalar;
  for (std::size_t component = 0; component < domain.type.components; ++component) {
    const Bits low = load(scalar, domain.low, component);
    const Bits high = load(scalar, domain.high, component);
    if (to_number(scalar, low) <= to_number(scalar, high)) continue;
    throw Error("the draw {} has an impossible range: {} to {}", quote(domain.name), format_scalar(scalar, low),
                format_scalar(scalar, high));
  }
}

void validate_size(const Domain& domain) {
  // Sizes are unsigned, so a negative one arrives as a huge one.
  const auto min = static_cast<std::int64_t>(domain.min_size);
  const auto max = static_cast<std::int64_t>(domain.max_size);
  if (min < 0 || min > max) {
    throw Error("the draw {} has an impossible range of sizes: {} to {}", quote(domain.name), min, max);
  }
  if (domain.max_size > kMaxDrawBytes / size_of(domain.type)) {
    throw Error("the draw {} may have {}, which is past the limit of {} MiB for one draw", quote(domain.name),
                count_of(domain.max_size, "element"), kMaxDrawBytes >> 20);
  }
}

bool holds_option(const Value& stored, const Elements& option) {
  const ByteView bytes(static_cast<const std::uint8_t*>(option.data), option.count * size_of(option.type));
  return same_type(stored.type, option.type) && as_text(stored.data) == as_text(bytes);
}

bool adapt_choice(const Domain& domain, const Value& stored, Value& value) {
  const auto take = [&](std::size_t option, bool adapted) {
    take_option(domain, option, value);
    return adapted;
  };
  if (stored.shape != Shape::choice) return take(0, true);
  const bool by_position = stored.type.scalar == Scalar::opaque;
  if (stored.option < domain.option_count && (by_position || holds_option(stored, domain.options[stored.option]))) {
    return take(stored.option, false);
  }
  for (std::size_t option = 0; option < domain.option_count && !by_position; ++option) {
    if (holds_option(stored, domain.options[option])) return take(option, false);
  }
  return take(0, true);
}

// Returns whether any number changed.
bool convert(const Value& stored, Value& value) {
  const Scalar from = stored.type.scalar;
  const Scalar to = value.type.scalar;
  value.data.resize(stored.component_count() * size_of(to));
  bool changed = false;
  for (std::size_t index = 0; index < stored.component_count(); ++index) {
    const Number number = to_number(from, stored.component(index));
    value.set_component(index, from_number(to, number));
    const Number held = to_number(to, value.component(index));
    changed |= held != number && !(std::isnan(held) && std::isnan(number));
  }
  return changed;
}

}  // namespace

Range::Range(const Domain& domain, std::size_t component_index)
    : scalar_(domain.type.scalar),
      last_(scalar_ == Scalar::boolean ? 1 : low_bits(width_of(scalar_))),
      alphabet_(domain.alphabet) {
  if (domain.low == nullptr) return;
  const std::size_t component = component_index % domain.type.components;
  const std::uint64_t low = ordinal(scalar_, load(scalar_, domain.low, component));
  const std::uint64_t high = ordinal(scalar_, load(scalar_, domain.high, component));
  first_ = std::min(low, high);  // 0 to -0 is a valid range
  last_ = std::max(low, high);
}

Bits Range::clamp(Bits bits) const {
  if (contains(bits)) return bits;
  if (alphabet_ == nullptr) return ordinal(scalar_, bits) < first_ ? low() : high();
  for (std::uint64_t rank = complexity(Scalar::text, bits).magnitude; rank-- > 0;) {
    const Bits letter = with_magnitude(Scalar::text, rank, /*negative=*/false);
    if (contains(letter)) return letter;
  }
  return simplest();
}

Bits Range::simplest() const {
  if (alphabet_ == nullptr) return clamp(simplest_bits(scalar_));
  const auto rank = [](char letter) { return complexity(Scalar::text, static_cast<unsigned char>(letter)); };
  return static_cast<unsigned char>(
      *std::min_element(alphabet_->begin(), alphabet_->end(), [&](char a, char b) { return rank(a) < rank(b); }));
}

void validate(const Domain& domain) {
  if (domain.name.starts_with('$') || domain.name.find('#') != std::string_view::npos) {
    throw Error("the draw {} needs another name: a leading $ and any # are reserved", quote(domain.name));
  }
  if (domain.shape == Shape::choice && domain.option_count == 0) {
    throw Error("the draw {} has no options to pick from", quote(domain.name));
  }
  if (domain.alphabet != nullptr && domain.alphabet->empty()) {
    throw Error("the draw {} has an empty alphabet", quote(domain.name));
  }
  if (domain.shape == Shape::array) validate_size(domain);
  if (domain.low != nullptr) validate_bounds(domain);
}

void take_option(const Domain& domain, std::size_t option, Value& value) {
  const Elements& taken = domain.options[option];
  const auto* bytes = static_cast<const std::uint8_t*>(taken.data);
  value.option = static_cast<std::uint32_t>(option);
  value.type = taken.type;
  value.data.assign(bytes, bytes + taken.count * size_of(taken.type));
}

void make_simplest(const Domain& domain, Value& value) {
  if (domain.shape == Shape::choice) return take_option(domain, 0, value);
  value.data.clear();
  fit(domain, value);
}

bool fit(const Domain& domain, Value& value) {
  const std::size_t old_size = value.size();
  const std::size_t new_size = std::clamp(old_size, domain.min_size, domain.max_size);
  bool changed = new_size != old_size;
  value.data.resize(std::min(old_size, new_size) * size_of(domain.type));
  if (!is_unrestricted(domain)) {
    for_each_component(domain, value, 0, [&](const Range& range, std::size_t index) {
      if (range.contains(value.component(index))) return;
      value.set_component(index, range.clamp(value.component(index)));
      changed = true;
    });
  }
  if (new_size > old_size) {
    value.data.resize(new_size * size_of(domain.type));
    for_each_component(domain, value, old_size,
                       [&](const Range& range, std::size_t index) { value.set_component(index, range.simplest()); });
  }
  return changed;
}

bool adapt(const Domain& domain, const Value& stored, Value& value) {
  if (domain.shape == Shape::choice) return adapt_choice(domain, stored, value);
  if (stored.type.components != domain.type.components) {
    make_simplest(domain, value);
    return true;
  }
  bool changed = stored.shape != domain.shape;
  if (stored.type.scalar == domain.type.scalar) {
    value.data = stored.data;
  } else {
    changed |= convert(stored, value);
  }
  return fit(domain, value) || changed;
}

}  // namespace warpdiff::input
