// The binary form of an input. docs/formats.md specifies it.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// The newest. A file has the oldest version that can hold it.
inline constexpr std::uint64_t kFormatVersion = 2;

bool has_magic_number(ByteView file);

Bytes encode(const Input& input);

// Throws an Error that says what is wrong with a damaged or newer file.
Input decode(ByteView file);

}  // namespace warpdiff::input
