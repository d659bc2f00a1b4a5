// One-dimensional max pooling with stride and dilation.
// fault: the 32-bit cursor wraps negative when it steps past the window, so the loop carries on.
// kind: out-of-bounds
// smallest: 2 inputs, 1 tap, stride 1, dilation INT_MAX
// origin: max pooling with kernel size 1 and a huge dilation read out of bounds, PyTorch
#include <climits>

#include <warpdiff/warpdiff.hpp>

namespace {

struct Window {
  int taps, stride;
  std::int64_t dilation;
  __host__ __device__ int extent() const { return static_cast<int>((taps - 1) * dilation + 1); }
};

template <bool kBug>
__global__ void max_pool(const float* input, Window window, int count, float* output) {
  using Cursor = std::conditional_t<kBug, int, std::int64_t>;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;

  const int begin = i * window.stride, end = begin + window.extent();
  float peak = -INFINITY;
  for (Cursor at = begin; at < end; at += window.dilation) peak = fmaxf(peak, input[at]);  // FAULT
  output[i] = peak;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const auto input = t.array<float>("input", {1, 256}, -100, 100);
  const int length = static_cast<int>(input.size());
  Window window;
  window.taps = t.value<int>("taps", 1, std::min(length, 5));
  window.stride = t.value<int>("stride", 1, 4);
  // Every dilation is legal as long as the window fits, and a single tap always fits.
  const int max_dilation = window.taps == 1 ? INT_MAX : (length - 1) / (window.taps - 1);
  window.dilation = t.value<int>("dilation", 1, max_dilation);
  const int count = (length - window.extent()) / window.stride + 1;

  const auto device_input = t.upload("input", input);
  const auto output = t.output<float>("output", count);
  max_pool<kBug><<<(count + 63) / 64, 64>>>(device_input.data(), window, count, output.data());

  std::vector<float> expected(count, -INFINITY);
  for (int i = 0; i < count; ++i) {
    for (int tap = 0; tap < window.taps; ++tap) {
      expected[i] = std::max(expected[i], input[i * window.stride + tap * window.dilation]);
    }
  }
  t.expect_equal(output, expected);
}

void dilated_max_pool_buggy(warpdiff::Case& t) { check<true>(t); }
void dilated_max_pool_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(dilated_max_pool_buggy);
WARPDIFF_TARGET(dilated_max_pool_fixed);
