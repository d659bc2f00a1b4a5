#include "placeholder.cuh"

namespace {

__global__ void scale_each(const int* values, int count, int factor, int* results) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) results[index] = factor * values[index];  // try <= here, to see a finding
}

}  // namespace

void launch_placeholder(const int* values, int count, int factor, int* results) {
  constexpr int kBlock = 256;
  if (count > 0) scale_each<<<(count + kBlock - 1) / kBlock, kBlock>>>(values, count, factor, results);
}
