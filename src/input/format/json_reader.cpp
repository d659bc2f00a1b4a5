#include "input/format/json_reader.hpp"

#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <optional>

#include "input/values/edit.hpp"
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

void append_element(const Json& given, const std::string& where, Value& value) {
  const auto [scalar, count] = value.type;
  if (count > 1 && (!given.is_array() || given.size() != count)) {
    throw wrong_value(where, given, "an array of " + count_of(count, "component"));
  }
  const std::size_t first = value.component_count();
  value.data.resize(value.data.size() + size_of(value.type));
  for (std::size_t i = 0; i < count; ++i) {
    value.set_component(first + i, read_component(scalar, count > 1 ? given[i] : given, where));
  }
}

Bytes read_text(const Json& given, const std::string& where) {
  if (given.is_string()) {
    const auto& text = given.get_ref<const std::string&>();
    return {text.begin(), text.end()};
  }
  const auto wrong = [&] { return wrong_value(where, given, R"(a string, or {"hex": "..."} with two digits a byte)"); };
  if (!given.is_object() || given.size() != 1 || !given.contains("hex") || !given["hex"].is_string()) throw wrong();
  const std::string_view digits = given["hex"].get_ref<const std::string&>();
  Bytes bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    const auto byte = parse_whole<std::uint8_t>(digits.substr(at, 2), 16);
    if (!byte || at + 1 == digits.size()) throw wrong();
    bytes.push_back(*byte);
  }
  return bytes;
}

void read_listed(const Json& given, const std::string& where, Value& array) {
  if (is_text(array.type.scalar)) {
    if (!assign_bytes(read_text(given, where), array)) throw wrong_value(where, given, "valid UTF-8");
    return;
  }
  if (!given.is_array()) throw wrong_value(where, given, "an array");
  for (const Json& element : given) append_element(element, fmt::format("{}[{}]", where, array.size()), array);
}

Segment read_segment(ElementType type, const Json& given, const std::string& where) {
  const auto is_given = [&](std::string_view name) { return given.contains(name); };
  if (!given.is_object() || !is_given("count") ||
      std::count_if(kPatternNames.begin(), kPatternNames.end(), is_given) != 1) {
    throw wrong_value(where, given,
                      fmt::format("an object with a count and one of {}", fmt::join(kPatternNames, ", ")));
  }
  const auto* const pattern_name = std::find_if(kPatternNames.begin(), kPatternNames.end(), is_given);
  Segment segment{.pattern = static_cast<Pattern>(pattern_name - kPatternNames.begin())};
  const std::string_view pattern = name_of(segment.pattern);
  for (const auto& member : given.items()) {
    const std::string& name = member.key();
    const std::string at = fmt::format("{}.{}", where, name);
    if (name == pattern) {
      Value listed = empty_array(type);
      read_listed(member.value(), at, listed);
      segment.elements = std::move(listed.data);
    } else if (name == "count") {
      segment.count = read_component(Scalar::u64, member.value(), at);
    } else if (name == "skip") {
      segment.skip = read_component(Scalar::u64, member.value(), at);
    } else if (name == (has_period(segment.pattern) ? "period" : "seed")) {
      segment.seed = read_component(Scalar::u64, member.value(), at);
    } else {
      throw Error("{} has {}, which {} does not take", where, quote(name), pattern);
    }
  }
  if (has_period(segment.pattern) && !is_given("period")) segment.seed = segment.count;
  return segment;
}

void read_recipe(const Json& given, const std::string& where, Value& array) {
  if (given.size() != 1 || !given["recipe"].is_array()) throw wrong_value(where, given, R"({"recipe": [segments]})");
  for (const Json& segment : given["recipe"]) {
    array.recipe.push_back(read_segment(array.type, segment, fmt::format("{}.recipe[{}]", where, array.recipe.size())));
  }
  if (const std::string problem = recipe_problem(array.type, array.recipe); !problem.empty()) {
    throw Error("{} has an impossible recipe: {}", where, problem);
  }
  normalize_recipe(array);
}

}  // namespace

Error wrong_value(const std::string& where, const Json& given, std::string_view wanted) {
  constexpr std::size_t kLongest = 60;
  std::string shown = given.dump(-1, ' ', true);
  if (shown.size() > kLongest) shown = shown.substr(0, kLongest) + "...";
  return Error("{} is {}, but must be {}", where, shown, wanted);
}

Bits read_component(Scalar scalar, const Json& given, const std::string& where) {
  if (scalar == Scalar::boolean) {
    if (!given.is_boolean()) throw wrong_value(where, given, "true or false");
    return given.get<bool>() ? 1 : 0;
  }
  if (const auto bits = read_nan_bits(scalar, given)) return *bits;
  // An integer below the range of int64 is parsed as a double, which may round back into the range.
  const bool may_have_rounded = !is_float(scalar) && given.is_number_float() && given.get<double>() <= -0x1p63;
  if (const auto number = read_number(given)) {
    if (!may_have_rounded && can_hold(scalar, *number)) return from_number(scalar, *number);
  }
  throw wrong_value(where, given, fmt::format("a number of type {}", traits(scalar).name));
}

void read_contents(const Json& given, const std::string& where, Value& value) {
  value.clear();
  if (value.shape == Shape::list) {
    if (!given.is_array()) throw wrong_value(where, given, "an array of rows");
    for (const Json& row : given) {
      const std::string at = fmt::format("{}[{}]", where, value.size());
      read_contents(row, at, value.rows.emplace_back(empty_array(value.type)));
    }
  } else if (value.shape == Shape::array && given.contains("recipe")) {
    read_recipe(given, where, value);
  } else if (value.shape == Shape::array || value.type.scalar == Scalar::text) {
    read_listed(given, where, value);
  } else {
    append_element(given, where, value);
  }
}

}  // namespace warpdiff::input
