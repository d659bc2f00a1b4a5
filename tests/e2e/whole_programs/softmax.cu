// A light program, to be built with various flags: calls, shuffles, shared memory, maths and the default stream.
#include <algorithm>
#include <cmath>

#include "checking.cuh"

namespace {

using namespace checking;

constexpr int kRows = 3;
constexpr int kWarps = 4;
constexpr int kThreads = 32 * kWarps;

struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

template <class Combine>
__device__ float over_block(float value, Combine combine) {
  __shared__ float of_warp[kWarps];
  for (int distance = 16; distance > 0; distance /= 2) value = combine(value, __shfl_xor_sync(~0U, value, distance));
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (int warp = 1; warp < kWarps; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

__global__ void softmax(const float* in, unsigned width, float* out) {
  const unsigned row = blockIdx.x * width;
  float largest = -INFINITY;
  for (unsigned at = threadIdx.x; at < width; at += kThreads) largest = fmaxf(largest, in[row + at]);
  largest = over_block(largest, Larger{});
  float sum = 0;
  for (unsigned at = threadIdx.x; at < width; at += kThreads) sum += expf(in[row + at] - largest);
  sum = over_block(sum, Sum{});
  for (unsigned at = threadIdx.x; at < width; at += kThreads) out[row + at] = expf(in[row + at] - largest) / sum;
}

void check_softmax(int width) {
  std::vector<float> host;
  for (const int number : random_numbers(kRows * width, 1000)) host.push_back(static_cast<float>(number) / 100);
  const DeviceArray<float> in(host.size());
  const DeviceArray<float> out(host.size());
  require_success(cudaMemcpyAsync(in.data(), host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
  softmax<<<kRows, kThreads>>>(in.data(), width, out.data());
  require_success(cudaStreamSynchronize(nullptr));

  const std::vector<float> actual = out.first(host.size());
  for (int row = 0; row < kRows * width; row += width) {
    double sum = 0;
    for (int at = row; at < row + width; ++at) sum += std::exp(double{host[at]});
    for (int at = row; at < row + width; ++at)
      require(std::abs(actual[at] * sum / std::exp(double{host[at]}) - 1) < 1e-5, "a probability");
  }
}

}  // namespace

int main(int argc, char** argv) { return run(argc, argv, {1, 33, 1000}, {{"softmax", check_softmax}}); }
