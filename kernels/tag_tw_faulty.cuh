// FAULTY ON PURPOSE: a variant of kernels/tag_tw.cuh, from a question on NVIDIA's forums.
#pragma once

#include <cstdint>

namespace faulty {

// As reported: records are indexed by thread alone, the barrier is inside the bounds test, and the stores are outside
// it. The report gives no block size, so this takes 256.
void unpack_tag_tw_reported(const std::uint8_t* records, int count, std::uint8_t* tags, std::uint32_t* tw);

}  // namespace faulty
