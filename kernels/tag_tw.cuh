// From each 8-byte record b:
//   tag = (b[3] >> 3 & 8) | (b[7] >> 4 & 4) | (b[5] & 3)
//   tw  = bytes 5, 4, 1 and 0, from high to low
#pragma once

#include <cstdint>

// `records` is aligned to 8 bytes.
void unpack_tag_tw(const std::uint8_t* records, int count, std::uint8_t* tags, std::uint32_t* tw);
