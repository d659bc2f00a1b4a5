#include "support/unicode.hpp"

#include <utf8.h>

#include <iterator>

namespace warpdiff {

bool is_utf8(std::string_view text) { return utf8::is_valid(text.begin(), text.end()); }

std::optional<Utf8Character> first_utf8_character(std::string_view text) {
  constexpr std::size_t kLongestCharacter = 4;
  const std::string_view head = text.substr(0, kLongestCharacter);
  if (utf8::find_invalid(head.begin(), head.end()) == head.begin()) return std::nullopt;
  const char* next = head.data();
  const char32_t code_point = utf8::unchecked::next(next);
  return Utf8Character{.code_point = code_point, .length = static_cast<std::size_t>(next - head.data())};
}

void append_utf8(char32_t code_point, std::string& text) {
  utf8::unchecked::append(code_point, std::back_inserter(text));
}

}  // namespace warpdiff
