// Fills in the placeholders of warpdiff's own device code, which is in the .ptx files of the `embedded` folders.
//
// A placeholder is written ${name}, since PTX has its own use for bare braces. The sizes, offsets and constants of
// layout.hpp are available in every template, spelled as in C++: ${sizeof(Fault)}, ${offsetof(Fault, block)}.
#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace warpdiff::batch {

struct Placeholder {
  template <class Value>
  Placeholder(std::string_view placeholder_name, const Value& value)
      : name(placeholder_name), text(fmt::format("{}", value)) {}

  std::string_view name;
  std::string text;
};

// Throws an Error if a placeholder has no value. Values are not searched for further placeholders.
std::string fill_template(std::string_view ptx, std::initializer_list<Placeholder> placeholders = {});

}  // namespace warpdiff::batch
