// Checking, decoding and encoding UTF-8. Overlong forms, surrogates and code points past U+10FFFF are invalid.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpdiff {

bool is_utf8(std::string_view text);

struct Utf8Character {
  char32_t code_point = 0;
  std::size_t length = 0;  // in bytes
};

// Nothing if the text is empty, or does not start with a valid character.
std::optional<Utf8Character> first_utf8_character(std::string_view text);

void append_utf8(char32_t code_point, std::string& text);

}  // namespace warpdiff
