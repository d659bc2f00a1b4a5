#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// addc, subc and madc, and the .cc forms of add, sub and mad.
void decode_with_carry(Decoder& d);

}  // namespace warpdiff::sim
