#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// What asynchronous copies do to the mbarrier at that address once they are done.
void emit_copy_arrival(Decoder& decoder, const ptx::Operand& address, ptx::Space space, unsigned arrivals);
void emit_completed_bytes(Decoder& decoder, const ptx::Operand& address, RegisterRef bytes);

}  // namespace warpdiff::sim
