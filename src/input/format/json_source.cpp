// The Source that serves a case's draws from a JSON object.
#include <nlohmann/json.hpp>

#include <map>
#include <optional>

#include "input/format/json_reader.hpp"
#include "input/format/lenient_json.hpp"
#include "input/values/domain.hpp"
#include "input/values/edit.hpp"
#include "input/values/enum_names.hpp"
#include "input/values/geometry.hpp"
#include "input/values/layout.hpp"
#include "support/text.hpp"

namespace warpdiff::input {
namespace {

// {"option": 2}, or with the option's text as its "value", which then decides. Returns whether there is no such option.
bool read_option_object(const Domain& domain, JsonText given, const std::string& where, Value& value) {
  const std::optional<JsonText> position = given.member("option");
  const std::optional<JsonText> text = given.member("value");
  const std::size_t known = (position ? 1 : 0) + (text && text->scalar().is_string() ? 1 : 0);
  if (known == 0 || known != given.size()) throw wrong_value(where, given, R"({"option": N}, counting from 0)");
  Value stored{.shape = Shape::choice};
  if (position) stored.option = read_component(Scalar::u32, *position, where);
  if (text) assign_bytes(as_bytes(text->scalar().get<std::string>()), stored);
  return adapt(domain, stored, value);
}

void read_choice(const Domain& domain, JsonText given, const std::string& where, Value& value) {
  Value stored = value;
  stored.type = domain.options[0].type;
  // A null pointer among strings has no type of its own.
  if (domain.option_count > 1 && stored.type.scalar == Scalar::opaque) stored.type = domain.options[1].type;
  bool is_missing = false;
  if (given.member("option") || given.member("value") || stored.type.scalar == Scalar::opaque) {
    is_missing = read_option_object(domain, given, where, value);
  } else {
    read_contents(given, where, stored);
    is_missing = adapt(domain, stored, value);
  }
  if (is_missing) throw wrong_value(where, given, "one of its " + count_of(domain.option_count, "option"));
}

void require_size(const Domain& domain, std::size_t size, const std::string& where) {
  const Sizes sizes = sizes_of(domain);
  if (sizes.clamp(size) == size) return;
  throw Error("{} has {}, but must have {}{}{}", where, count_of(size, domain.shape == Shape::list ? "row" : "element"),
              sizes.min, sizes.min == sizes.max ? "" : fmt::format(" to {}", sizes.max),
              sizes.multiple == 1 ? "" : fmt::format(", a multiple of {}", sizes.multiple));
}

// Refuses an array that is too long before it takes any memory.
void require_room(const Domain& domain, JsonText given, const std::string& where) {
  const bool lists_items =
      domain.shape == Shape::list || (domain.shape == Shape::array && !is_text(domain.type.scalar));
  if (!lists_items || domain.extents != nullptr || !given.is_array()) return;
  if (const std::size_t size = given.size(); size > domain.max_size) require_size(domain, size, where);
}

Error out_of_range(const Range& range, Bits bits, const std::string& where) {
  const Scalar scalar = range.scalar();
  if (range.alphabet() != nullptr) {
    return Error("{} is {}, but must be one of {}", where, quote(std::string(1, static_cast<char>(bits))),
                 quote(*range.alphabet()));
  }
  std::string others = range.step() == 1 ? "" : fmt::format(", a multiple of {}", range.step());
  if (range.least_magnitude() != 0) {
    others += fmt::format(", with a magnitude of at least {}{}", format_scalar(scalar, range.least_magnitude()),
                          range.omits_zero() ? "" : " unless it is zero");
  }
  for (std::size_t index = 0; index < range.specials().count; ++index) {
    others += ", or " + format_scalar(scalar, load(scalar, range.specials().data, index));
  }
  return Error("{} is {}, but must be from {} to {}{}", where, format_scalar(scalar, bits),
               format_scalar(scalar, range.low()), format_scalar(scalar, range.high()), others);
}

void require_inside(const Domain& domain, const Value& value, const std::string& where) {
  require_size(domain, value.size(), where);
  for (std::size_t row = 0; row < value.rows.size(); ++row) {
    require_inside(*domain.row, value.rows[row], fmt::format("{}[{}]", where, row));
  }
  if (value.shape == Shape::list) return;
  for_each_block(value, [&](const Bytes& block) {
    for_each_component(domain, 0, block.size() / size_of(value.type), [&](const Range& range, std::size_t index) {
      const Bits bits = load(range.scalar(), block.data(), index);
      if (range.contains(bits)) return;
      if (value.is_recipe()) throw out_of_range(range, bits, "an element in the recipe of " + where);
      throw out_of_range(
          range, bits,
          value.shape == Shape::array ? where + describe_index(value.extents, index / value.type.components) : where);
    });
  });
  if (!is_ordered(domain) && !value.is_recipe()) return;
  if (Value fitted = value; !fit(domain, fitted)) return;
  if (!is_ordered(domain))
    throw Error("{} has a recipe with values between its bounds that the draw does not admit", where);
  if (!domain.is_distinct) throw Error("{} must be sorted", where);
  throw Error("{} must be {}", where, domain.is_sorted ? "sorted and distinct" : "distinct");
}

void require_allowed_layout(const Domain& domain, const Value& value, const std::string& where) {
  Value nearest = value;
  if (!adapt(domain, value, nearest)) return;
  throw Error("{} is {}, which is not among its layouts for the shape {}: {}. The nearest is {}", where,
              describe_layout(layout_in(value)), describe_extents(value.extents), describe_layouts(*domain.layouts),
              describe_layout(layout_in(nearest)));
}

std::string strict_text_of(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw Error("this is UTF-16: save it as UTF-8");
  if (text.find('\0') != std::string_view::npos)
    throw Error("invalid JSON: it has a NUL byte; if it is UTF-16, save it as UTF-8");
  return to_strict_json(text);
}

std::uint32_t read_multiprocessors(JsonText given) {
  const Bits count = read_component(Scalar::u64, given, "$multiprocessors");
  if (count == 0 || count > kMostMultiprocessors)
    throw wrong_value("$multiprocessors", given, fmt::format("a number from 1 to {}", kMostMultiprocessors));
  return static_cast<std::uint32_t>(count);
}

class JsonSource : public Source {
 public:
  JsonSource(std::string_view text, std::string_view origin, std::uint32_t multiprocessors)
      : text_(strict_text_of(text)), origin_(origin), multiprocessors_(multiprocessors) {
    const JsonText object = JsonText::checked(text_);
    if (!object.is_object()) throw wrong_value("the document", object, "an object of names and values");
    object.for_each_member([this](const std::string& name, JsonText given) { unused_.emplace(name, given); });
    if (const auto given = take("$poison")) poison_ = read_component(Scalar::u8, *given, "$poison");
    if (const auto given = take("$schedule")) schedule_ = read_component(Scalar::u64, *given, "$schedule");
    if (const auto given = take("$multiprocessors")) multiprocessors_ = read_multiprocessors(*given);
    const std::optional<JsonText> earlier = take("$earlier");
    if (!earlier) return;
    if (!earlier->is_array())
      throw wrong_value("$earlier", *earlier, "a list that has the values of each earlier call");
    earlier->for_each_item([this](JsonText call) {
      if (call.member("$earlier")) throw Error("a call in $earlier cannot have an $earlier of its own");
      if (call.member("$multiprocessors"))
        throw Error("a call in $earlier cannot have its own $multiprocessors: the input's number is for all its calls");
      earlier_.emplace_back(call.text());
    });
  }

  JsonOutline take_outline() { return {.earlier_calls = std::move(earlier_), .multiprocessors = multiprocessors_}; }

  void begin(Input& record) override {
    record.poison = poison_;
    record.schedule = schedule_;
    record.multiprocessors = multiprocessors_;
  }

  void fill(const Domain& domain, const CaseProgress& /*progress*/, Value& value) override {
    drawn_.push_back(quote(value.key()));
    const std::string where = origin_ + drawn_.back();
    const auto given = take(value.key());
    value.enum_names = enum_names_of(domain);
    if (!given) {
      make_simplest(domain, value);
      note_adapted();
    } else if (domain.shape == Shape::choice) {
      read_choice(domain, *given, where, value);
    } else if (domain.shape == Shape::layout) {
      read_contents(*given, where, value);
      require_allowed_layout(domain, value, where);
    } else {
      require_room(domain, *given, where);
      read_contents(*given, where, value);
      require_inside(domain, value, where);
    }
  }

  void finish(bool ran_to_end) override {
    // A case that stopped early might have drawn the unused names later. But if one of its draws was also missing from
    // the JSON, an unused name is a misspelling.
    if (unused_.empty() || (!ran_to_end && !adapted())) return;
    throw Error("{}the target draws no {}; it draws {}", origin_, quote(unused_.begin()->first),
                fmt::join(drawn_, ", "));
  }

 private:
  std::optional<JsonText> take(const std::string& key) {
    const auto found = unused_.find(key);
    if (found == unused_.end()) return std::nullopt;
    const JsonText given = found->second;
    unused_.erase(found);
    return given;
  }

  std::string text_;
  std::map<std::string, JsonText> unused_;  // views of `text_`
  std::string origin_;
  std::vector<std::string> drawn_;
  std::vector<std::string> earlier_;
  std::uint8_t poison_ = kDefaultPoison;
  std::uint64_t schedule_ = 0;
  std::uint32_t multiprocessors_;
};

}  // namespace

std::unique_ptr<Source> make_json_source(std::string_view text, std::string_view origin,
                                         std::uint32_t multiprocessors) try {
  return std::make_unique<JsonSource>(text, origin, multiprocessors);
} catch (const Error& failure) {
  throw Error("{}{}", origin, failure.what());
}

JsonOutline outline_of_json(std::string_view text, std::string_view origin) {
  return static_cast<JsonSource&>(*make_json_source(text, origin)).take_outline();
}

}  // namespace warpdiff::input
