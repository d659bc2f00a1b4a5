#include "clamp.hpp"

__device__ int bound(int value, int limit);

__global__ void clamp_each(const int* values, int count, int limit, int* results) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index <= count) results[index] = bound(values[index % count], limit);  // PLANTED: one too many
}

void clamp_all(const int* values, int count, int limit, int* results) {
  clamp_each<<<(count + 63) / 64, 64>>>(values, count, limit, results);
}
