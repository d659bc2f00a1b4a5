#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// A mov between a register and its parts, from the lowest up.
void emit_pack(Decoder& d, Row whole, std::span<const Row> parts);
void emit_unpack(Decoder& d, Row whole, std::span<const Row> parts);

}  // namespace warpdiff::sim
