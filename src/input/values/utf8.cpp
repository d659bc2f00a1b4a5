#include "input/values/utf8.hpp"

#include "input/values/edit.hpp"
#include "support/unicode.hpp"

namespace warpdiff::input {

bool has_valid_characters(const Value& value) {
  if (value.type.scalar != Scalar::character) return true;
  bool are_valid = true;
  for_each_block(value, [&](const Bytes& block) {
    for (std::size_t index = 0; index < block.size() / size_of(Scalar::character); ++index) {
      are_valid &= is_character(load(Scalar::character, block.data(), index));
    }
  });
  return are_valid;
}

std::string to_utf8(const Value& characters) {
  std::string text;
  for (std::size_t index = 0; index < characters.size(); ++index)
    append_utf8(static_cast<char32_t>(characters.component(index)), text);
  return text;
}

Bytes from_utf8(std::string_view text) {
  constexpr Utf8Character kInvalidByte{.code_point = 0xfffd, .length = 1};
  Bytes characters;
  for (std::size_t index = 0; !text.empty(); ++index) {
    const Utf8Character character = first_utf8_character(text).value_or(kInvalidByte);
    characters.resize(characters.size() + size_of(Scalar::character));
    store(Scalar::character, characters.data(), index, character.code_point);
    text.remove_prefix(character.length);
  }
  return characters;
}

}  // namespace warpdiff::input
