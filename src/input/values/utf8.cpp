#include "input/values/utf8.hpp"

#include <bit>

#include "input/values/edit.hpp"
#include "support/text.hpp"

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
  constexpr std::array<std::uint8_t, 4> kLeads{0x00, 0xc0, 0xe0, 0xf0};
  std::string text;
  for (std::size_t index = 0; index < characters.size(); ++index) {
    const Bits character = characters.component(index);
    int following = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    text += static_cast<char>(kLeads[following] | character >> 6 * following);
    while (following-- > 0) text += static_cast<char>(0x80 | (character >> 6 * following & 0x3f));
  }
  return text;
}

Bytes from_utf8(std::string_view text) {
  constexpr Bits kReplacement = 0xfffd;
  Bytes characters;
  while (!text.empty()) {
    const auto lead = static_cast<std::uint8_t>(text[0]);
    const int lead_bits = std::countl_one(lead);
    const std::string_view sequence = text.substr(0, std::max(lead_bits, 1));
    const bool is_valid = is_utf8(sequence);
    Bits character = lead & 0x7fU >> lead_bits;
    for (const char following : sequence.substr(1)) character = character << 6 | (following & 0x3f);
    characters.resize(characters.size() + size_of(Scalar::character));
    store(Scalar::character, &characters[characters.size() - size_of(Scalar::character)], 0,
          is_valid ? character : kReplacement);
    text.remove_prefix(is_valid ? sequence.size() : 1);
  }
  return characters;
}

}  // namespace warpdiff::input
