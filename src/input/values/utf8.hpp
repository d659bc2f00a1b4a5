// Valid UTF-8 is drawn as an array of characters, so that no edit can split one.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

inline constexpr Bits kLastCharacter = 0x10ffff;
inline constexpr Bits kFirstSurrogate = 0xd800;
inline constexpr Bits kSurrogates = 0x800;

constexpr bool is_character(Bits bits) { return bits <= kLastCharacter && bits - kFirstSurrogate >= kSurrogates; }

// Always true for a value whose elements are not characters.
bool has_valid_characters(const Value& value);

// The characters must be listed, and not a recipe.
std::string to_utf8(const Value& characters);

// Decodes the text into characters. Each byte that is not part of a valid character becomes U+FFFD.
Bytes from_utf8(std::string_view text);

}  // namespace warpdiff::input
