// 32-bit MurmurHash2, seed 0, of every window of a string.
#pragma once

#include <cstdint>

// hashes[i] is the hash of text[i, i + window), for length - window + 1 windows. `text` may have any alignment.
void murmur2_windows(const char* text, int length, int window, std::uint32_t* hashes);
