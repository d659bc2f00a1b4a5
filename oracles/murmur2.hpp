// Austin Appleby's 32-bit MurmurHash2, with words read as little-endian.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace oracle {

std::uint32_t murmur2(std::string_view key, std::uint32_t seed = 0);

// The hash, with seed 0, of each substring of `window` bytes, from left to right.
std::vector<std::uint32_t> murmur2_windows(std::string_view text, std::size_t window);

}  // namespace oracle
