// A thread builds its result in registers and stores it once.
#include "kernels/int2_compare.cuh"

namespace {

constexpr int kBlock = 128;

__global__ void mark_pairs(const int2* __restrict__ pairs, unsigned count, int3* __restrict__ results) {
  const unsigned index = blockIdx.x * kBlock + threadIdx.x;
  if (index >= count) return;
  int3 result = make_int3(1, 2, 3);
  const int2 copy = pairs[index];
  if (copy.x == 0 && copy.y == 0) result.x = 0;
  if (copy.x == 0) {
    if (copy.y == 0) result.y = 0;
  }
  if (pairs[index].x == 0 && pairs[index].y == 0) result.z = 0;
  results[index] = result;
}

}  // namespace

void mark_zero_pairs(const int2* pairs, int count, int3* results) {
  if (count <= 0) return;
  mark_pairs<<<(count + kBlock - 1) / kBlock, kBlock>>>(pairs, count, results);
}
