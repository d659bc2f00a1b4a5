// Options that take a duration or a count, which CLI11 would parse too loosely, and options that may be repeated.
#pragma once

#include <CLI/CLI.hpp>

#include <charconv>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {

inline double parse_duration(const std::string& option, std::string_view text, bool allows_zero) {
  static const std::map<std::string_view, double> kUnits{{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                         {"m", 60}, {"h", 3600},  {"d", 86400}};
  double count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = kUnits.find(text.substr(end - text.data()));
  if (failure != std::errc() || unit == kUnits.end() || !std::isfinite(count) || count < 0 ||
      (count == 0 && !allows_zero)) {
    throw Error("{} is {}, but must be a positive duration such as 90s, 10m or 2h", option, quote(text));
  }
  return count * unit->second;
}

// CLI11 would read -1 as a huge number, and 010 as eight.
inline std::uint64_t parse_count(const std::string& option, std::string_view text, std::uint64_t least,
                                 std::uint64_t most) {
  std::uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure != std::errc() || end != text.data() + text.size() || count < least || count > most) {
    throw Error("{} is {}, but must be a whole number from {}{}", option, quote(text), least,
                most == UINT64_MAX ? " up" : fmt::format(" to {}", most));
  }
  return count;
}

// From 0 to 1. A number above 1 is a percentage, with or without its sign.
inline double parse_share(const std::string& option, std::string_view text) {
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string_view unit = text.substr(end - text.data());
  if (failure != std::errc() || !(unit.empty() || unit == "%") || std::isnan(number) || number < 0 || number > 100)
    throw Error("{} is {}, but must be a share such as 90% or 0.9", option, quote(text));
  return unit == "%" || number > 1 ? number / 100 : number;
}

template <class T>
void add_duration(CLI::App& app, const std::string& option, T& seconds, const std::string& help,
                  bool allows_zero = false) {
  const auto set = [option, allows_zero, &seconds](const std::string& text) {
    seconds = parse_duration(option, text, allows_zero);
  };
  app.add_option_function<std::string>(option, set, help)->type_name("TIME");
}

template <class T>
void add_count(CLI::App& app, const std::string& option, T& count, std::uint64_t least, std::uint64_t most,
               const std::string& help) {
  const auto set = [option, least, most, &count](const std::string& text) {
    count = parse_count(option, text, least, most);
  };
  app.add_option_function<std::string>(option, set, help)->type_name("N");
}

// Calls `take` with each value that is given.
template <class Take>
void add_repeatable(CLI::App& app, const std::string& option, const std::string& type, const std::string& help,
                    Take take) {
  const auto take_each = [take](const std::vector<std::string>& values) {
    for (const std::string& value : values) take(value);
  };
  app.add_option_function<std::vector<std::string>>(option, take_each, help + "; may be repeated")
      ->allow_extra_args(false)
      ->type_name(type);
}

}  // namespace warpdiff::tool
