#pragma once

#include <xxhash.h>

#include "support/bytes.hpp"

namespace warpdiff {

// The hash is the same on every machine and in every release, since finding ids and saved inputs depend on it.
inline std::uint64_t stable_hash(ByteView bytes, std::uint64_t seed = 0) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

inline std::uint64_t stable_hash(std::string_view text, std::uint64_t seed = 0) {
  return stable_hash(as_bytes(text), seed);
}

}  // namespace warpdiff
