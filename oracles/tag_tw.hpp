// A 4-bit tag and a 32-bit word from each 8-byte record.
#pragma once

#include <cstdint>
#include <vector>

namespace oracle {

struct TagTw {
  std::vector<std::uint8_t> tags;
  std::vector<std::uint32_t> tw;
};

// Bytes after the last whole record are ignored.
TagTw tag_tw(const std::vector<std::uint8_t>& records);

}  // namespace oracle
