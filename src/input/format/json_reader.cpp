#include "input/format/json_reader.hpp"

#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <optional>

#include "input/values/edit.hpp"
#include "input/values/enum_names.hpp"
#include "input/values/geometry.hpp"
#include "input/values/layout.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

template <class T>
std::optional<T> parse_whole(std::string_view digits, int base) {
  T value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return failure == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

std::optional<Number> spelled_number(std::string spelling) {
  for (char& letter : spelling) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  std::string_view text = spelling;
  const Number sign = text.starts_with('-') ? -1 : 1;
  if (sign < 0 || text.starts_with('+')) text.remove_prefix(1);
  if (text == "inf" || text == "infinity") return sign * INFINITY;
  if (text == "nan") return std::copysign(NAN, sign);
  const bool is_hex = text.starts_with("0x");
  const auto magnitude = parse_whole<std::uint64_t>(text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10);
  return magnitude ? std::optional(sign * static_cast<Number>(*magnitude)) : std::nullopt;
}

std::optional<Number> read_number(const Json& given) {
  if (given.is_number_unsigned()) return given.get<std::uint64_t>();
  if (given.is_number_integer()) return given.get<std::int64_t>();
  if (given.is_number_float()) return given.get<double>();
  return given.is_string() ? spelled_number(given.get_ref<const std::string&>()) : std::nullopt;
}

std::optional<Bits> read_nan_bits(Scalar scalar, const Json& given) {
  constexpr std::string_view kPrefix = "nan:0x";
  if (!given.is_string() || !given.get_ref<const std::string&>().starts_with(kPrefix)) return std::nullopt;
  const auto bits = parse_whole<Bits>(given.get<std::string>().substr(kPrefix.size()), 16);
  return bits && *bits <= low_bits(width_of(scalar)) && std::isnan(to_number(scalar, *bits)) ? bits : std::nullopt;
}

// A float may round, but not overflow.
bool can_hold(Scalar scalar, Number number) {
  const Number held = to_number(scalar, from_number(scalar, number));
  if (!is_float(scalar)) return held == number;
  constexpr Number kLastToRoundToE4m3 = 464;  // having no infinity, it saturates
  if (scalar == Scalar::e4m3 && std::fabs(number) > kLastToRoundToE4m3) return false;
  return std::isinf(held) == std::isinf(number);
}

std::optional<Bits> component_from(Scalar scalar, const Json& given, const EnumNames* names) {
  if (names != nullptr && given.is_string()) {
    const auto& name = given.get_ref<const std::string&>();
    if (const auto number = names->number_of(name.substr(name.rfind(':') + 1)))  // "Mode::low" too
      return static_cast<Bits>(*number) & low_bits(width_of(scalar));
  }
  if (scalar == Scalar::boolean) return given.is_boolean() ? std::optional<Bits>(given.get<bool>()) : std::nullopt;
  if (const auto bits = read_nan_bits(scalar, given)) return bits;
  // An integer below the range of int64 is parsed as a double, which may round back into the range.
  const bool may_have_rounded = !is_float(scalar) && given.is_number_float() && given.get<double>() <= -0x1p63;
  const std::optional<Number> number = read_number(given);
  if (!number || may_have_rounded || !can_hold(scalar, *number)) return std::nullopt;
  return from_number(scalar, *number);
}

Error wrong_component(Scalar scalar, const EnumNames* names, JsonText given, const std::string& where) {
  std::string wanted =
      scalar == Scalar::boolean ? "true or false" : fmt::format("a number of type {}", traits(scalar).name);
  if (names != nullptr) {
    for (const EnumNames::Entry& entry : names->entries()) wanted += ", or " + quote(entry.name);
  }
  return wrong_value(where, given, wanted);
}

// `where` is called only for an Error, since an array may have millions of elements.
void append_element(JsonText given, const std::function<std::string()>& where, Value& value) {
  const auto append = [&](JsonText component) {
    const Scalar scalar = value.type.scalar;
    const std::optional<Bits> bits = component_from(scalar, component.scalar(), value.enum_names.get());
    if (!bits) throw wrong_component(scalar, value.enum_names.get(), component, where());
    value.data.resize(value.data.size() + size_of(scalar));
    value.set_component(value.component_count() - 1, *bits);
  };
  const std::size_t count = value.type.components;
  if (count == 1) return append(given);
  if (!given.is_array() || given.size() != count)
    throw wrong_value(where(), given, "an array of " + count_of(count, "component"));
  given.for_each_item(append);
}

Bytes read_text(JsonText given, const std::string& where) {
  const std::optional<JsonText> hex = given.member("hex");
  const Json string = hex.value_or(given).scalar();
  const auto wrong = [&] { return wrong_value(where, given, R"(a string, or {"hex": "..."} with two digits a byte)"); };
  if (!string.is_string() || given.size() > 1) throw wrong();
  const std::string_view letters = string.get_ref<const std::string&>();
  if (!hex) return {letters.begin(), letters.end()};
  Bytes bytes;
  for (std::size_t at = 0; at < letters.size(); at += 2) {
    const auto byte = parse_whole<std::uint8_t>(letters.substr(at, 2), 16);
    if (!byte || at + 1 == letters.size()) throw wrong();
    bytes.push_back(*byte);
  }
  return bytes;
}

void read_listed(JsonText given, const std::string& where, Value& array) {
  if (is_text(array.type.scalar)) {
    if (!assign_bytes(read_text(given, where), array)) throw wrong_value(where, given, "valid UTF-8");
    return;
  }
  if (!given.is_array()) throw wrong_value(where, given, "an array");
  array.data.reserve(given.size() * size_of(array.type.scalar));
  const std::function<std::string()> where_next = [&] { return fmt::format("{}[{}]", where, array.size()); };
  given.for_each_item([&](JsonText element) { append_element(element, where_next, array); });
}

// Appends the part of a tensor that has the dimensions from that one on.
void read_slices(JsonText given, const std::string& where, std::size_t dimension, Value& tensor) {
  const std::size_t extent = tensor.extents[dimension];
  if (!given.is_array() || given.size() != extent) {
    throw wrong_value(where, given,
                      fmt::format("an array of {}, since the drawn elements have the shape {}",
                                  count_of(extent, "item"), describe_extents(tensor.extents)));
  }
  std::size_t index = 0;
  const std::function<std::string()> where_next = [&] { return fmt::format("{}[{}]", where, index); };
  given.for_each_item([&](JsonText item) {
    if (dimension + 1 < tensor.extents.rank()) {
      read_slices(item, where_next(), dimension + 1, tensor);
    } else {
      append_element(item, where_next, tensor);
    }
    ++index;
  });
}

void read_tensor(JsonText given, const std::string& where, Value& tensor) {
  const bool is_empty = tensor.extents.count() == 0 && given.is_array() && given.size() == 0;
  if (!is_empty) read_slices(given, where, 0, tensor);
}

// What it leaves out is as in the contiguous layout.
void read_layout(JsonText given, const std::string& where, Value& value) {
  const std::optional<JsonText> strides = given.member("strides");
  const std::optional<JsonText> offset = given.member("offset");
  if (!given.is_object() || given.size() != (strides ? 1U : 0U) + (offset ? 1U : 0U))
    throw wrong_value(where, given, R"({"strides": [...], "offset": N})");
  TensorLayout layout = TensorLayout::contiguous(value.extents);
  if (offset) layout.offset = read_component(Scalar::u64, *offset, where + ".offset");
  if (strides) {
    const std::string at = where + ".strides";
    if (!strides->is_array() || strides->size() != layout.shape.rank())
      throw wrong_value(at, *strides, "an array of " + count_of(layout.shape.rank(), "number"));
    layout.strides = {};
    strides->for_each_item([&](JsonText stride) { layout.strides.push_back(read_component(Scalar::u64, stride, at)); });
  }
  set_layout(layout, value);
}

Value empty_array_like(const Value& value) {
  Value array = empty_array(value.type);
  array.enum_names = value.enum_names;
  return array;
}

Segment read_segment(const Value& array, JsonText given, const std::string& where) {
  const auto is_given = [&](std::string_view name) { return given.member(name).has_value(); };
  if (!is_given("count") || std::count_if(kPatternNames.begin(), kPatternNames.end(), is_given) != 1) {
    throw wrong_value(where, given,
                      fmt::format("an object with a count and one of {}", fmt::join(kPatternNames, ", ")));
  }
  const auto* const pattern_name = std::find_if(kPatternNames.begin(), kPatternNames.end(), is_given);
  Segment segment{.pattern = static_cast<Pattern>(pattern_name - kPatternNames.begin())};
  const std::string_view pattern = name_of(segment.pattern);
  given.for_each_member([&](const std::string& name, JsonText member) {
    const std::string at = fmt::format("{}.{}", where, name);
    if (name == pattern) {
      Value listed = empty_array_like(array);
      read_listed(member, at, listed);
      segment.elements = std::move(listed.data);
    } else if (name == "count") {
      segment.count = read_component(Scalar::u64, member, at);
    } else if (name == "skip") {
      segment.skip = read_component(Scalar::u64, member, at);
    } else if (name == (has_period(segment.pattern) ? "period" : "seed")) {
      segment.seed = read_component(Scalar::u64, member, at);
    } else {
      throw Error("{} has {}, which {} does not take", where, quote(name), pattern);
    }
  });
  if (has_period(segment.pattern) && !is_given("period")) segment.seed = segment.count;
  return segment;
}

void read_recipe(JsonText segments, const std::string& where, Value& array) {
  segments.for_each_item([&](JsonText segment) {
    array.recipe.push_back(read_segment(array, segment, fmt::format("{}.recipe[{}]", where, array.recipe.size())));
  });
  if (const std::string problem = recipe_problem(array.type, array.recipe); !problem.empty()) {
    throw Error("{} has an impossible recipe: {}", where, problem);
  }
  normalize_recipe(array);
}

}  // namespace

Error wrong_value(const std::string& where, JsonText given, std::string_view wanted) {
  return Error("{} is {}, but must be {}", where, given.excerpt(), wanted);
}

Bits read_component(Scalar scalar, JsonText given, const std::string& where) {
  if (const std::optional<Bits> bits = component_from(scalar, given.scalar(), /*names=*/nullptr)) return *bits;
  throw wrong_component(scalar, /*names=*/nullptr, given, where);
}

void read_contents(JsonText given, const std::string& where, Value& value) {
  value.clear();
  const std::optional<JsonText> recipe = value.shape == Shape::array ? given.member("recipe") : std::nullopt;
  if (value.shape == Shape::layout) {
    read_layout(given, where, value);
  } else if (value.shape == Shape::list) {
    if (!given.is_array()) throw wrong_value(where, given, "an array of rows");
    given.for_each_item([&](JsonText row) {
      const std::string at = fmt::format("{}[{}]", where, value.size());
      read_contents(row, at, value.rows.emplace_back(empty_array_like(value)));
    });
  } else if (recipe) {
    if (given.size() != 1 || !recipe->is_array()) throw wrong_value(where, given, R"({"recipe": [segments]})");
    read_recipe(*recipe, where, value);
  } else if (value.extents.rank() != 0) {
    read_tensor(given, where, value);
  } else if (value.shape == Shape::array || value.type.scalar == Scalar::text) {
    read_listed(given, where, value);
  } else {
    append_element(
        given, [&where] { return where; }, value);
  }
}

}  // namespace warpdiff::input
