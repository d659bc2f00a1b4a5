#pragma once

#include "sim/decoder.hpp"

namespace warpdiff::sim {

// mma and wmma.mma.
void decode_matrix_product(Decoder& d);

}  // namespace warpdiff::sim
