// Variants of kernels/int2_compare.cuh, from a question on NVIDIA's forums. Under CUDA 2.3 on 64-bit Windows the first
// spelling reportedly held for (0, -1), which suggests a compiler bug.
#pragma once

#include <vector_types.h>

namespace faulty {

// As reported: the first spelling alone, so only x is ever cleared. Today's nvcc compiles it correctly.
void mark_zero_pairs_reported(const int2* pairs, int count, int3* results);

// FAULTY ON PURPOSE: a model of that fault, not the old compiler's output. Its first spelling ignores y.
void mark_zero_pairs_modelled(const int2* pairs, int count, int3* results);

}  // namespace faulty
