#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include "input/domain.hpp"
#include "input/json_values.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

Error refusal(const std::string& where, const Json& given, std::string_view wanted) {
  constexpr std::size_t kLongest = 60;
  std::string shown = given.dump(-1, ' ', true);
  if (shown.size() > kLongest) shown = shown.substr(0, kLongest) + "...";
  return Error("{} is {}, but must be {}", where, shown, wanted);
}

template <class T>
std::optional<T> parse_whole(std::string_view digits, int base) {
  T value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  return failure == std::errc() && end == digits.data() + digits.size() ? std::optional(value) : std::nullopt;
}

std::optional<Number> spelled_number(std::string_view text) {
  const Number sign = text.starts_with('-') ? -1 : 1;
  if (sign < 0) text.remove_prefix(1);
  if (text == "inf") return sign * INFINITY;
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

Bits read_component(Scalar scalar, const Json& given, const std::string& where) {
  if (scalar == Scalar::boolean) {
    if (!given.is_boolean()) throw refusal(where, given, "true or false");
    return given.get<bool>() ? 1 : 0;
  }
  if (const auto bits = read_nan_bits(scalar, given)) return *bits;
  if (const auto number = read_number(given)) {
    if (can_hold(scalar, *number)) return from_number(scalar, *number);
  }
  throw refusal(where, given, fmt::format("a number of type {}", traits(scalar).name));
}

void append_element(const Json& given, const std::string& where, Value& value) {
  const auto [scalar, count] = value.type;
  if (count > 1 && (!given.is_array() || given.size() != count)) {
    throw refusal(where, given, "an array of " + count_of(count, "component"));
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
  const auto wrong = [&] { return refusal(where, given, R"(a string, or {"hex": "..."} with two digits a byte)"); };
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

// Reads by the value's own shape and type.
void read_contents(const Json& given, const std::string& where, Value& value) {
  value.data.clear();
  if (value.type.scalar == Scalar::text) {
    value.data = read_text(given, where);
  } else if (value.shape != Shape::array) {
    append_element(given, where, value);
  } else if (given.is_array()) {
    for (const Json& element : given) append_element(element, fmt::format("{}[{}]", where, value.size()), value);
  } else {
    throw refusal(where, given, "an array");
  }
}

void read_choice(const Domain& domain, const Json& given, const std::string& where, Value& value) {
  Value stored = value;
  take_option(domain, 0, stored);
  if (given.is_object() && given.size() == 1 && given.contains("option")) {
    stored.type = {};
    stored.option = read_component(Scalar::u32, given["option"], where);
  } else if (stored.type.scalar == Scalar::opaque) {
    throw refusal(where, given, R"({"option": N}, counting from 0)");
  } else {
    read_contents(given, where, stored);
  }
  if (adapt(domain, stored, value))
    throw refusal(where, given, "one of its " + count_of(domain.option_count, "option"));
}

void require_inside(const Domain& domain, const Value& value, const std::string& where) {
  if (value.size() < domain.min_size || value.size() > domain.max_size) {
    const bool is_exact = domain.min_size == domain.max_size;
    throw Error("{} has {}, but must have {}{}", where, count_of(value.size(), "element"), domain.min_size,
                is_exact ? "" : fmt::format(" to {}", domain.max_size));
  }
  for_each_component(domain, value, 0, [&](const Range& range, std::size_t index) {
    const Bits bits = value.component(index);
    if (range.contains(bits)) return;
    const Scalar scalar = range.scalar();
    const std::string at =
        value.shape == Shape::array ? fmt::format("{}[{}]", where, index / value.type.components) : where;
    if (range.alphabet() != nullptr) {
      throw Error("{} is {}, but must be one of {}", at, quote(std::string(1, static_cast<char>(bits))),
                  quote(*range.alphabet()));
    }
    throw Error("{} is {}, but must be from {} to {}", at, format_scalar(scalar, bits),
                format_scalar(scalar, range.low()), format_scalar(scalar, range.high()));
  });
}

Json parse_object(std::string_view text) try {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw Error("this is UTF-16: save it as UTF-8");
  std::set<std::string> names;
  const auto refuse_repeats = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    constexpr int kDeepest = 8;
    if (depth > kDeepest) throw Error("the JSON is nested more deeply than any value");
    if (depth == 1 && event == Json::parse_event_t::key && !names.insert(parsed.get<std::string>()).second) {
      throw Error("{} is given twice", quote(parsed.get<std::string>()));
    }
    return true;
  };
  Json object = Json::parse(text, refuse_repeats, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  if (!object.is_object()) throw refusal("the document", object, "an object of names and values");
  return object;
} catch (const Json::exception& failure) {
  const std::string_view message = failure.what();
  throw Error("invalid JSON: {}", printable(message.substr(message.find("] ") + 2)));
}

class JsonSource : public Source {
 public:
  JsonSource(std::string_view text, std::string_view origin) : unused_(parse_object(text)), origin_(origin) {
    if (const auto given = take("$poison")) poison_ = read_component(Scalar::u8, *given, "$poison");
    if (const auto given = take("$schedule")) schedule_ = read_component(Scalar::u64, *given, "$schedule");
  }

  void begin(Input& record) override {
    record.poison = poison_;
    record.schedule = schedule_;
  }

  void fill(const Domain& domain, const Progress& /*progress*/, Value& value) override {
    drawn_.push_back(quote(value.key()));
    const std::string where = origin_ + drawn_.back();
    const auto given = take(value.key());
    if (!given) {
      make_simplest(domain, value);
      note_adapted();
    } else if (domain.shape == Shape::choice) {
      read_choice(domain, *given, where, value);
    } else {
      read_contents(*given, where, value);
      require_inside(domain, value, where);
    }
  }

  void finish(bool ran_to_end) override {
    // A case that stopped early may have had more to draw, but not if it also missed a name: that is a misspelling.
    if (unused_.empty() || (!ran_to_end && !adapted())) return;
    throw Error("{}the target draws no {}; it draws {}", origin_, quote(unused_.begin().key()),
                fmt::join(drawn_, ", "));
  }

 private:
  std::optional<Json> take(const std::string& key) {
    const auto found = unused_.find(key);
    if (found == unused_.end()) return std::nullopt;
    std::optional<Json> given(std::in_place, std::move(*found));
    unused_.erase(found);
    return given;
  }

  Json unused_;
  std::string origin_;
  std::vector<std::string> drawn_;
  std::uint8_t poison_ = kDefaultPoison;
  std::uint64_t schedule_ = 0;
};

}  // namespace

std::unique_ptr<Source> make_json_source(std::string_view text, std::string_view origin) try {
  return std::make_unique<JsonSource>(text, origin);
} catch (const Error& failure) {
  throw Error("{}{}", origin, failure.what());
}

}  // namespace warpdiff::input
