// Fills in the source files that the tool writes for users. Each such file is valid source as it stands, so a
// placeholder is an identifier, a part of one, or a whole string literal.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace warpdiff::exporting {

struct Replacement {
  std::string_view placeholder;
  std::string_view text;
};

// Replaces every occurrence of each placeholder. Inserted text is not searched again, so it may be anything.
std::string fill_in(std::string_view source, std::initializer_list<Replacement> replacements);

}  // namespace warpdiff::exporting
