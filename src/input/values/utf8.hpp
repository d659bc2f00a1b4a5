// Valid UTF-8 is drawn as an array of characters, so that no edit can split one.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

inline constexpr Bits kLastCharacter = 0x10ffff;
inline constexpr Bits kFirstSurrogate = 0xd800;
inline constexpr Bits kSurrogates = 0x800;

constexpr bool is_character(Bits bits) { return bits <= kLastCharacter && bits - kFirstSurrogate >= kSurrogates; }

// True of a value of any other type.
bool has_valid_characters(const Value& value);

// Of characters that are listed, not a recipe.
std::string to_utf8(const Value& characters);

// As characters. Each byte that is not part of a valid one becomes U+FFFD.
Bytes from_utf8(std::string_view text);

}  // namespace warpdiff::input
