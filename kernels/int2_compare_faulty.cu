// The reported form, and a model of its fault that is FAULTY ON PURPOSE.
#include "kernels/int2_compare_faulty.cuh"

namespace faulty {
namespace {

constexpr int kBlock = 128;

__global__ void mark_pairs_reported(const int2* pairs, unsigned count, int3* results) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  results[index] = make_int3(1, 2, 3);
  const int2 copy = make_int2(pairs[index].x, pairs[index].y);
  if (copy.x == 0 && copy.y == 0) results[index].x = 0;
}

__global__ void mark_pairs_modelled(const int2* pairs, unsigned count, int3* results) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= count) return;
  results[index] = make_int3(1, 2, 3);
  const int2 copy = make_int2(pairs[index].x, pairs[index].y);
  if (copy.x == 0) results[index].x = 0;  // FAULT: `&& copy.y == 0` is lost
  if (copy.x == 0) {
    if (copy.y == 0) results[index].y = 0;
  }
  if (pairs[index].x == 0 && pairs[index].y == 0) results[index].z = 0;
}

}  // namespace

void mark_zero_pairs_reported(const int2* pairs, int count, int3* results) {
  mark_pairs_reported<<<(count + kBlock - 1) / kBlock, kBlock>>>(pairs, count, results);
}

void mark_zero_pairs_modelled(const int2* pairs, int count, int3* results) {
  mark_pairs_modelled<<<(count + kBlock - 1) / kBlock, kBlock>>>(pairs, count, results);
}

}  // namespace faulty
