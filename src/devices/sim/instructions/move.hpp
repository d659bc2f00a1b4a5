#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// A mov between a register and its parts, from the lowest up.
void emit_pack(Decoder& d, RegisterRef whole, std::span<const RegisterRef> parts);
void emit_unpack(Decoder& d, RegisterRef whole, std::span<const RegisterRef> parts);

}  // namespace warpdiff::sim
