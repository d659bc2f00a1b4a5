#include "input/values/domain.hpp"

#include "input/values/edit.hpp"
#include "input/values/enum_names.hpp"
#include "input/values/layout.hpp"
#include "input/values/order.hpp"
#include "input/values/tensor_edit.hpp"

namespace warpdiff::input {
namespace {

bool clamp_block(const Domain& domain, Bytes& block) {
  if (Range(domain, 0).surely_contains(block)) return false;
  const Scalar scalar = domain.type.scalar;
  bool changed = false;
  for_each_component(domain, 0, block.size() / size_of(domain.type), [&](const Range& range, std::size_t index) {
    const Bits bits = load(scalar, block.data(), index);
    if (range.contains(bits)) return;
    store(scalar, block.data(), index, range.clamp(bits));
    changed = true;
  });
  return changed;
}

bool clamp_segment(const Domain& domain, Segment& segment) {
  bool changed = clamp_block(domain, segment.elements);
  if (!has_bounds(segment.pattern)) return changed;
  for_each_component(domain, 0, 1, [&](const Range& range, std::size_t index) {
    const Bits low = load(range.scalar(), segment.elements.data(), index);
    const Bits high = load(range.scalar(), segment.elements.data(), domain.type.components + index);
    if (ordinal(range.scalar(), low) <= ordinal(range.scalar(), high) && range.covers(low, high)) return;
    segment.pattern = Pattern::choose;  // the bounds are admitted, but not all that lies between them
    changed = true;
  });
  return changed;
}

void pad(const Domain& domain, std::size_t size, Value& value) {
  const std::size_t old_size = value.size();
  const auto set_simplest = [&](std::size_t first, std::size_t count, Bytes& block) {
    block.resize((first + count) * size_of(domain.type));
    set_to_simplest(domain, first, count, block);
  };
  if (!value.is_recipe() && !is_large(domain.type, size)) return set_simplest(old_size, size - old_size, value.data);
  Segment padding{.pattern = Pattern::repeat, .count = size - old_size};
  set_simplest(0, 1, padding.elements);
  insert(value, old_size, from_segment(domain.type, std::move(padding)));
}

bool fit_list(const Domain& domain, Value& list) {
  const std::size_t size = sizes_of(domain).clamp(list.size());
  bool changed = size != list.size();
  list.rows.resize(size, empty_array(domain.type));
  for (Value& row : list.rows) changed |= fit(*domain.row, row);
  return changed;
}

// A quick test that the stored elements need no change, which is true of nearly every draw in a search.
bool fits_unchanged(const Domain& domain, const Value& stored) {
  const std::size_t element_size = size_of(domain.type);
  const bool is_alike = stored.shape == domain.shape && same_type(stored.type, domain.type) && !stored.data.empty();
  return is_alike && domain.multiple == 1 && !is_ordered(domain) &&
         stored.data.size() >= domain.min_size * element_size && stored.data.size() <= domain.max_size * element_size &&
         (is_unrestricted(domain) || Range(domain, 0).surely_contains(stored.data));
}

[[gnu::noinline]] void adapt_to_other_shape(const Domain& domain, Value tensor, Value& value) {
  reshape(tensor, *domain.extents, [&](std::size_t count) {
    Value added = empty_array(domain.type);
    pad(domain, count, added);
    return added;
  });
  adapt(domain, tensor, value);
}

}  // namespace

void set_to_simplest(const Domain& domain, std::size_t first, std::size_t count, Bytes& block) {
  if (count == 0) return;
  for_each_component(domain, first, 1, [&](const Range& range, std::size_t index) {
    store(range.scalar(), block.data(), index, range.simplest());
  });
  repeat_start(std::span(block).subspan(first * size_of(domain.type), count * size_of(domain.type)),
               size_of(domain.type));
}

void make_simplest(const Domain& domain, Value& value) {
  value.clear();
  if (domain.shape == Shape::choice) return take_option(domain, 0, value);
  if (domain.shape == Shape::layout) return make_simplest_layout(domain, value);
  fit(domain, value);
}

bool fit(const Domain& domain, Value& value) {
  if (domain.shape == Shape::list) return fit_list(domain, value);
  const std::size_t old_size = value.size();
  const std::size_t new_size = sizes_of(domain).clamp(old_size);
  bool changed = new_size != old_size;
  if (new_size < old_size) erase(value, new_size, old_size - new_size);
  if (value.is_recipe()) normalize_recipe(value);
  if (!is_unrestricted(domain)) {
    changed |= clamp_block(domain, value.data);
    for (Segment& segment : value.recipe) changed |= clamp_segment(domain, segment);
  }
  if (new_size > old_size) pad(domain, new_size, value);
  if (value.is_recipe()) normalize_recipe(value);
  return (is_ordered(domain) && put_in_order(domain, value)) || changed;
}

bool can_adapt(const Domain& domain, const Value& stored) {
  if (domain.shape == Shape::layout || stored.shape == Shape::layout) return domain.shape == stored.shape;
  if (domain.shape == Shape::choice) return stored.shape != Shape::list && has_options_like(domain, stored);
  if (stored.shape == Shape::choice && stored.type.scalar == Scalar::opaque) return false;
  return stored.type.components == domain.type.components &&
         (stored.shape == Shape::list) == (domain.shape == Shape::list);
}

bool adapt(const Domain& domain, const Value& stored, Value& value) {
  if (stored.enum_names && domain.enum_spelling != nullptr) [[unlikely]] {
    const std::shared_ptr<const EnumNames> now = enum_names_of(domain);
    if (!stored.enum_names->agrees_with(*now)) {
      Value renumbered = stored;
      const bool is_exact = renumber(*now, renumbered);
      renumbered.enum_names = nullptr;
      return adapt(domain, renumbered, value) || !is_exact;
    }
  }
  if (domain.shape == Shape::choice) return adapt_choice(domain, stored, value);
  if (domain.shape == Shape::layout) return adapt_layout(domain, stored, value);
  if (needs_reshaping(domain, stored)) {
    adapt_to_other_shape(domain, stored, value);
    return true;
  }
  if (fits_unchanged(domain, stored)) {
    value.clear();
    value.data = stored.data;
    return false;
  }
  if (!can_adapt(domain, stored)) {
    make_simplest(domain, value);
    return true;
  }
  bool changed = stored.shape != domain.shape;
  value.clear();
  value.data = stored.data;
  if (stored.data.empty()) {
    value.recipe = stored.recipe;
    value.rows = stored.rows;
  }
  if (stored.type.scalar != domain.type.scalar) {
    value.type = stored.type;
    changed |= !convert(domain.type.scalar, value);
  }
  return fit(domain, value) || changed;
}

}  // namespace warpdiff::input
