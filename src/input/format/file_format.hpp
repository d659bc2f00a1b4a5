// The binary form of an input. docs/formats.md specifies it.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// The format that `encode` writes. `decode` also reads format 1, which has the same layout.
inline constexpr std::uint64_t kFormatVersion = 2;

bool has_magic_number(ByteView file);

// Always in format kFormatVersion, so encoding what was decoded from an older file does not give that file's bytes.
Bytes encode(const Input& input);

// Throws an Error that says what is wrong with a damaged or newer file.
Input decode(ByteView file);

}  // namespace warpdiff::input
