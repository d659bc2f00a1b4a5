#include "input/values/describe.hpp"

#include <fmt/format.h>

#include "input/values/choice.hpp"
#include "input/values/edit.hpp"
#include "input/values/enum_names.hpp"
#include "input/values/geometry.hpp"
#include "input/values/layout.hpp"
#include "input/values/tensor_edit.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

struct Listing {
  std::string items;
  bool is_abridged = false;
};

std::string describe_named(const Elements& elements, std::size_t index, const EnumNames* names) {
  const auto [scalar, count] = elements.type;
  if (scalar != Scalar::opaque && count == 1) return format_named(scalar, load(scalar, elements.data, index), names);
  std::vector<std::string> components;
  for (std::size_t i = 0; i < count; ++i) {
    const Bits bits = load(scalar, elements.data, index * count + i);
    components.push_back(scalar == Scalar::opaque ? fmt::format("{:02x}", bits) : format_scalar(scalar, bits));
  }
  if (scalar == Scalar::opaque) return fmt::format("<{}>", fmt::join(components, " "));
  return fmt::format("({})", fmt::join(components, ", "));
}

std::string describe_row(const Value& list, std::size_t index, std::size_t most_items) {
  Value row = list.rows[index];
  row.enum_names = list.enum_names;
  return describe_value(row, most_items);
}

constexpr std::size_t kShortestRun = 5;

// Lists an array's elements, or a list's rows.
Listing list_items(const Value& value, std::size_t most_items) {
  const std::size_t size = size_of(value.type);
  const auto are_equal = [&](std::size_t a, std::size_t b) {
    return value.shape == Shape::list ? same_contents(value.rows[a], value.rows[b])
                                      : std::memcmp(&value.data[a * size], &value.data[b * size], size) == 0;
  };
  std::vector<std::string> items;
  bool has_run = false;
  std::size_t index = 0;
  while (index < value.size() && items.size() < most_items) {
    std::size_t run = 1;
    while (index + run < value.size() && are_equal(index, index + run)) ++run;
    items.push_back(value.shape == Shape::list ? describe_row(value, index, most_items)
                                               : describe_named(value.elements(), index, value.enum_names.get()));
    if (run >= kShortestRun) items.back() += fmt::format(" x {}", run);
    has_run |= run >= kShortestRun;
    index += run >= kShortestRun ? run : 1;
  }
  if (index < value.size()) items.emplace_back("...");
  return {fmt::format("{}", fmt::join(items, ", ")), has_run || index < value.size()};
}

// Lists the part of a tensor that starts at element `first`, and has the dimensions from that one on. Each number that
// it writes uses up one of `items_left`.
Listing list_slices(const Value& tensor, std::size_t dimension, std::size_t first, std::size_t& items_left) {
  if (dimension == tensor.extents.rank()) {
    items_left -= std::min(items_left, 1UL);
    return {describe_named(tensor.elements(), first, tensor.enum_names.get())};
  }
  const Axis axis(tensor.extents, dimension);
  const std::size_t size = axis.inner * size_of(tensor.type);
  const std::uint8_t* slices = &tensor.data[first * size_of(tensor.type)];
  std::vector<std::string> items;
  bool is_abridged = false;
  std::size_t index = 0;
  while (index < axis.extent && items_left > 0) {
    std::size_t run = 1;
    while (index + run < axis.extent && std::memcmp(slices + index * size, slices + (index + run) * size, size) == 0)
      ++run;
    const Listing inner = list_slices(tensor, dimension + 1, first + index * axis.inner, items_left);
    items.push_back(run >= kShortestRun ? fmt::format("{} x {}", inner.items, run) : inner.items);
    is_abridged |= inner.is_abridged || run >= kShortestRun;
    index += run >= kShortestRun ? run : 1;
  }
  if (index < axis.extent) items.emplace_back("...");
  return {fmt::format("[{}]", fmt::join(items, ", ")), is_abridged || index < axis.extent};
}

// A shrunk recipe is mostly constant, and its few other elements are easier to find in rows.
bool reads_best_in_rows(const Value& value) {
  constexpr std::size_t kMostExpanded = 1 << 22;
  constexpr std::size_t kLongestListed = 64;
  if (!value.is_tensor() || value.extents.rank() < 2 || value.size() > kMostExpanded) return false;
  return std::all_of(value.recipe.begin(), value.recipe.end(), [&](const Segment& segment) {
    return segment.is_constant(value.type) || segment.count <= kLongestListed;
  });
}

std::string describe_tensor(Value tensor, std::size_t most_items) {
  if (tensor.size() == 0) return "[], " + describe_size(tensor);
  tensor.data = expanded(tensor).data;
  tensor.recipe.clear();
  const Listing listing = list_slices(tensor, 0, 0, most_items);
  return listing.is_abridged ? listing.items + ", " + describe_size(tensor) : listing.items;
}

// As a C++ literal.
Listing list_letters(const Value& text, std::size_t most_items) {
  constexpr std::size_t kLettersPerItem = 4;
  const bool is_abridged = text.size() / kLettersPerItem > most_items;
  std::string letters;
  for (std::size_t index = 0; index < (is_abridged ? most_items * kLettersPerItem : text.size()); ++index) {
    const Bits letter = text.component(index);
    if (text.type.scalar == Scalar::text || letter < 0x80) {
      const std::string quoted = quote(std::string(1, static_cast<char>(letter)));
      letters += quoted.substr(1, quoted.size() - 2);
    } else {
      letters += letter <= 0xffff ? fmt::format("\\u{:04x}", letter) : fmt::format("\\U{:08x}", letter);
    }
  }
  return {fmt::format("\"{}\"{}", letters, is_abridged ? "..." : ""), is_abridged};
}

std::string describe_segment(const Value& array, const Segment& segment, std::size_t most_items) {
  const ElementType type = array.type;
  Value listed = empty_array(type);
  listed.enum_names = array.enum_names;
  listed.data = segment.elements;
  const auto list = is_text(type.scalar) ? list_letters : list_items;
  std::string elements = list(listed, most_items).items;
  if (segment.pattern == Pattern::repeat && listed.size() == segment.count) return elements;
  if (segment.is_constant(type)) return fmt::format("{} x {}", elements, segment.count);
  if (segment.pattern != Pattern::repeat) {
    elements += fmt::format("; {} {}", has_period(segment.pattern) ? "period" : "seed", segment.seed);
  }
  if (segment.skip != 0) elements += fmt::format("; skip {}", segment.skip);
  return fmt::format("{}({}) x {}", name_of(segment.pattern), elements, segment.count);
}

std::string describe_recipe(const Value& array, std::size_t most_items) {
  std::vector<std::string> items;
  for (const Segment& segment : array.recipe) {
    if (items.size() > most_items) break;
    items.push_back(items.size() == most_items ? "..." : describe_segment(array, segment, most_items));
  }
  return fmt::format("[{}], {}", fmt::join(items, ", "), describe_size(array));
}

}  // namespace

std::string describe_element(const Elements& elements, std::size_t index) {
  return describe_named(elements, index, EnumNames::of(elements.enum_spelling, elements.type.scalar).get());
}

std::string describe_value(const Value& value, std::size_t most_items) {
  if (value.shape == Shape::layout) return describe_layout(layout_in(value));
  if (reads_best_in_rows(value)) return describe_tensor(value, most_items);
  if (value.is_recipe()) return describe_recipe(value, most_items);
  const bool is_string = is_text(value.type.scalar) && value.shape != Shape::list;
  if (!is_string && !value.is_sequence()) {
    if (holds_option_text(value)) return printable(as_text(value.data));
    if (value.data.empty()) return fmt::format("option {}", value.option);
    return describe_named(value.elements(), 0, value.enum_names.get());
  }
  const Listing listing = (is_string ? list_letters : list_items)(value, most_items);
  const std::string text = is_string ? listing.items : '[' + listing.items + ']';
  return listing.is_abridged ? text + ", " + describe_size(value) : text;
}

std::string describe_size(const Value& value) {
  if (value.is_tensor() && value.extents.rank() > 1) return "shape " + describe_extents(value.extents);
  if (value.shape == Shape::list) return count_of(value.size(), "row");
  if (value.type.scalar == Scalar::character) return count_of(value.size(), "character");
  const bool is_bytes = value.type.scalar == Scalar::text || same_type(value.type, {Scalar::u8, 1});
  return count_of(value.size(), is_bytes ? "byte" : "element");
}

}  // namespace warpdiff::input
