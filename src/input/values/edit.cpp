#include "input/values/edit.hpp"

#include <algorithm>
#include <cmath>

#include "input/values/utf8.hpp"
#include "support/unicode.hpp"

namespace warpdiff::input {
namespace {

template <class Vector>
auto nth(Vector& vector, std::size_t index) {
  return vector.begin() + static_cast<std::ptrdiff_t>(index);
}

void splice_recipe(Value& array, std::size_t first, std::size_t removed, const Recipe& added) {
  const Recipe old = as_recipe(array);
  array.clear();
  append_part(old, 0, first, array.recipe);
  array.recipe.insert(array.recipe.end(), added.begin(), added.end());
  append_part(old, first + removed, SIZE_MAX, array.recipe);
  tidy(array.type, array.recipe);
}

bool convert_block(Scalar from, Scalar to, Bytes& block) {
  const std::size_t count = block.size() / size_of(from);
  Bytes converted(count * size_of(to));
  bool is_exact = true;
  for (std::size_t index = 0; index < count; ++index) {
    const Number number = to_number(from, load(from, block.data(), index));
    const Bits bits = from_number(to, number);
    store(to, converted.data(), index, bits);
    is_exact &= to_number(to, bits) == number || (std::isnan(to_number(to, bits)) && std::isnan(number));
  }
  block = std::move(converted);
  return is_exact;
}

}  // namespace

void Value::edit_recipe(std::size_t index, Bits bits) {
  Value element = expanded(slice(*this, index / type.components, 1));
  element.set_component(index % type.components, bits);
  overwrite(*this, index / type.components, element);
}

Value slice(const Value& value, std::size_t first, std::size_t count) {
  first = std::min(first, value.size());
  const std::size_t end = first + std::min(count, value.size() - first);
  Value part = empty_array(value.type);
  if (value.shape == Shape::list) {
    part.shape = Shape::list;
    part.rows.assign(nth(value.rows, first), nth(value.rows, end));
  } else if (value.is_recipe()) {
    append_part(value.recipe, first, end - first, part.recipe);
    normalize_recipe(part);
  } else {
    part.data.assign(nth(value.data, first * size_of(value.type)), nth(value.data, end * size_of(value.type)));
  }
  return part;
}

void erase(Value& value, std::size_t first, std::size_t count) {
  first = std::min(first, value.size());
  count = std::min(count, value.size() - first);
  if (value.shape == Shape::list) {
    value.rows.erase(nth(value.rows, first), nth(value.rows, first + count));
  } else if (value.is_recipe()) {
    splice_recipe(value, first, count, {});
  } else {
    value.data.erase(value.at(first), value.at(first + count));
  }
}

void insert(Value& value, std::size_t at, const Value& part) {
  if (value.shape == Shape::list) {
    value.rows.insert(nth(value.rows, at), part.rows.begin(), part.rows.end());
  } else if (value.is_recipe() || part.is_recipe()) {
    splice_recipe(value, at, 0, as_recipe(part));
  } else {
    value.data.insert(value.at(at), part.data.begin(), part.data.end());
  }
}

void overwrite(Value& value, std::size_t at, const Value& part) {
  if (value.is_recipe() || part.is_recipe()) return splice_recipe(value, at, part.size(), as_recipe(part));
  if (!part.data.empty() && at + part.size() <= value.size()) {
    std::copy(part.data.begin(), part.data.end(), value.at(at));
    return;
  }
  erase(value, at, part.size());
  insert(value, at, part);
}

void copy_within(Value& value, std::size_t from, std::size_t to, std::size_t count) {
  if (value.data.empty()) return overwrite(value, to, slice(value, from, count));
  std::memmove(&*value.at(to), &*value.at(from), count * size_of(value.type));
}

void swap_within(Value& value, std::size_t a, std::size_t b) {
  if (a == b) return;
  if (!value.data.empty()) {
    std::swap_ranges(value.at(a), value.at(a + 1), value.at(b));
    return;
  }
  const Value kept = slice(value, b, 1);
  copy_within(value, a, b, 1);
  overwrite(value, a, kept);
}

void fill(Value& value, std::size_t first, std::size_t count, const Value& one) {
  if (value.shape == Shape::list) {
    std::fill_n(nth(value.rows, first), count, one.rows[0]);
  } else if (value.is_recipe()) {
    if (count > 0)
      splice_recipe(value, first, count, {{.pattern = Pattern::repeat, .count = count, .elements = one.data}});
  } else if (count > 0) {
    std::copy(one.data.begin(), one.data.end(), value.at(first));
    repeat_start({value.at(first), value.at(first + count)}, one.data.size());
  }
}

Value from_segment(ElementType type, Segment segment) {
  Value array = empty_array(type);
  if (segment.count > 0) array.recipe.push_back(std::move(segment));
  return array;
}

Recipe as_recipe(const Value& array) {
  if (array.data.empty()) return array.recipe;
  return {{.pattern = Pattern::repeat, .count = array.size(), .elements = array.data}};
}

void normalize_recipe(Value& array) {
  if (!array.is_recipe()) return;
  if (is_large(array.type, array.size())) return tidy(array.type, array.recipe);
  array.data = expanded(array).data;
  array.recipe.clear();
}

void expand(const Value& value, void* to) {
  if (value.is_recipe()) return expand(value.type, value.recipe, to);
  std::copy(value.data.begin(), value.data.end(), static_cast<std::uint8_t*>(to));
}

Value expanded(const Value& array) {
  Value listed = empty_array(array.type);
  listed.data.resize(array.size() * size_of(array.type));
  expand(array, listed.data.data());
  return listed;
}

bool same_contents(const Value& a, const Value& b) {
  return a.data == b.data && a.recipe == b.recipe &&
         std::equal(a.rows.begin(), a.rows.end(), b.rows.begin(), b.rows.end(), same_contents);
}

bool assign_bytes(ByteView bytes, Value& array) {
  array.clear();
  if (array.type.scalar == Scalar::character) {
    array.data = from_utf8(as_text(bytes));
    return is_utf8(as_text(bytes));
  }
  array.data.assign(bytes.begin(), bytes.end());
  array.data.resize(align_up(bytes.size(), size_of(array.type)));
  return array.data.size() == bytes.size();
}

bool convert(Scalar scalar, Value& value) {
  const Scalar from = value.type.scalar;
  if (from == scalar) return true;
  if (is_text(from) && is_text(scalar) && !value.data.empty()) {
    const std::string text = from == Scalar::text ? std::string(as_text(value.data)) : to_utf8(value);
    value.type.scalar = scalar;
    return assign_bytes(as_bytes(text), value);
  }
  value.type.scalar = scalar;
  bool is_exact = convert_block(from, scalar, value.data);
  for (Value& row : value.rows) is_exact &= convert(scalar, row);
  for (Segment& segment : value.recipe) {
    is_exact &= convert_block(from, scalar, segment.elements) && !is_text(from) &&
                (!has_bounds(segment.pattern) || (is_integer(from) && is_integer(scalar)));
    // A bound that was NaN may now be on the wrong side.
    const Segment sample{.pattern = segment.pattern, .count = 1, .elements = segment.elements, .seed = segment.seed};
    if (!recipe_problem(value.type, {sample}).empty()) segment.pattern = Pattern::choose;
  }
  return is_exact;
}

}  // namespace warpdiff::input
