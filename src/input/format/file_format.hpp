// The binary form of an input. docs/formats.md specifies it.
#pragma once

#include "input/values/input.hpp"

namespace warpdiff::input {

// The newest format. `decode` also reads format 1, which has the same layout as 2. Format 3 adds earlier calls,
// format 4 the number of multiprocessors, and format 5 tensors.
inline constexpr std::uint64_t kFormatVersion = 5;

inline constexpr std::size_t kMostEarlierCalls = 1 << 18;

bool has_magic_number(ByteView file);

// In format 2 unless the input needs a later one, so that a corpus file keeps its name, which is a hash of these bytes.
Bytes encode(const Input& input);

// Throws an Error that says what is wrong with a damaged or newer file.
Input decode(ByteView file);

}  // namespace warpdiff::input
