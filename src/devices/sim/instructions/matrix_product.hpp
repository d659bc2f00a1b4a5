#pragma once

#include "devices/sim/decode/decoder.hpp"

namespace warpdiff::sim {

// mma and wmma.mma.
void decode_matrix_product(Decoder& d);

}  // namespace warpdiff::sim
