#pragma once

#include <cstdint>

namespace warpdiff::input {

// The two sides of a comparison that a case made, on a device or the host. Their order does not matter.
struct Operands {
  std::uint64_t first = 0;  // the bits of each; those beyond `width` are ignored
  std::uint64_t second = 0;
  std::uint8_t width = 4;  // in bytes: 1, 2, 4 or 8
  bool is_float = false;   // half, float or double, by the width

  bool operator==(const Operands&) const = default;
};

}  // namespace warpdiff::input
