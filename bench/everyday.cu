// Cases a second on targets shaped like everyday code. Each has one habit that real launchers have.
// The sizes are fixed, so that every engine does the same work in each case. All are correct.
#include <cub/device/device_radix_sort.cuh>

#include <warpdiff/warpdiff.hpp>

namespace {

__global__ void add_bias(const int* in, int count, const int* bias, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] + *bias;
}

__global__ void find_max(const int* in, int count, int* largest) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) atomicMax(largest, in[i]);
}

std::vector<int> plus_max(std::vector<int> values) {
  const int largest = *std::max_element(values.begin(), values.end());
  for (int& value : values) value += largest;
  return values;
}

void launch_plus_max(const int* in, int count, int* scratch, int* out, cudaStream_t stream = nullptr) {
  cudaMemsetAsync(scratch, 0, sizeof(int), stream);
  find_max<<<1, 64, 0, stream>>>(in, count, scratch);
  add_bias<<<1, 64, 0, stream>>>(in, count, scratch, out);
}

// The launcher keeps its workspace between calls.
void workspace(warpdiff::Case& t) {
  static int* scratch = nullptr;
  if (scratch == nullptr) cudaMalloc(&scratch, sizeof(int));
  const auto values = t.array<int>("values", 64, 0, 1000);
  const auto out = t.output<int>("out", 64);
  launch_plus_max(t.upload("values", values).data(), 64, scratch, out.data());
  t.expect_equal(out, plus_max(values));
}

// The same work with nothing kept, for comparison.
void stateless(warpdiff::Case& t) {
  const auto values = t.array<int>("values", 64, 0, 1000);
  const auto out = t.output<int>("out", 64);
  launch_plus_max(t.upload("values", values).data(), 64, t.output<int>("scratch", 1).data(), out.data());
  t.expect_equal(out, plus_max(values));
}

// Two streams and an event.
void streams(warpdiff::Case& t) {
  const auto values = t.array<int>("values", 64, 0, 1000);
  const auto in = t.upload("values", values);
  const auto scratch = t.output<int>("scratch", 1), out = t.output<int>("out", 64);
  cudaStream_t first, second;
  cudaEvent_t done;
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
  cudaMemsetAsync(scratch.data(), 0, sizeof(int), first);
  find_max<<<1, 64, 0, first>>>(in.data(), 64, scratch.data());
  cudaEventRecord(done, first);
  cudaStreamWaitEvent(second, done);
  add_bias<<<1, 64, 0, second>>>(in.data(), 64, scratch.data(), out.data());
  cudaStreamSynchronize(second);
  cudaEventDestroy(done);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
  t.expect_equal(out, plus_max(values));
}

// The launches are captured into a graph, which is then run.
void graph(warpdiff::Case& t) {
  const auto values = t.array<int>("values", 64, 0, 1000);
  const auto in = t.upload("values", values);
  const auto scratch = t.output<int>("scratch", 1), out = t.output<int>("out", 64);
  cudaStream_t stream;
  cudaGraph_t captured;
  cudaGraphExec_t runnable;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch_plus_max(in.data(), 64, scratch.data(), out.data(), stream);
  cudaStreamEndCapture(stream, &captured);
  cudaGraphInstantiate(&runnable, captured);
  cudaGraphLaunch(runnable, stream);
  cudaStreamSynchronize(stream);
  cudaGraphExecDestroy(runnable);
  cudaGraphDestroy(captured);
  cudaStreamDestroy(stream);
  t.expect_equal(out, plus_max(values));
}

// A filter's taps go to constant memory before each launch.
__constant__ int taps[5];

__global__ void convolve(const int* in, int count, int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  int sum = 0;
  for (int k = 0; k < 5; ++k) sum += taps[k] * in[i + k];
  out[i] = sum;
}

void constant_taps(warpdiff::Case& t) {
  const auto values = t.array<int>("values", 68, -1000, 1000);
  const auto weights = t.array<int>("weights", 5, -9, 9);
  const auto out = t.output<int>("out", 64);
  cudaMemcpyToSymbol(taps, weights.data(), sizeof taps);
  convolve<<<1, 64>>>(t.upload("values", values).data(), 64, out.data());
  std::vector<int> expected(64);
  for (int i = 0; i < 64; ++i)
    for (int k = 0; k < 5; ++k) expected[i] += weights[k] * values[i + k];
  t.expect_equal(out, expected);
}

// Floats, warp shuffles and a tolerance.
__global__ void softmax_rows(const float* in, int columns, float* out) {
  in += blockIdx.x * columns;
  out += blockIdx.x * columns;
  float largest = -INFINITY, sum = 0;
  for (int i = threadIdx.x; i < columns; i += 32) largest = fmaxf(largest, in[i]);
  for (int step = 16; step > 0; step /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, step));
  for (int i = threadIdx.x; i < columns; i += 32) sum += expf(in[i] - largest);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  for (int i = threadIdx.x; i < columns; i += 32) out[i] = expf(in[i] - largest) / sum;
}

void softmax(warpdiff::Case& t) {
  constexpr int kRows = 4, kColumns = 100;
  const auto logits = t.array<float>("logits", kRows * kColumns, -20, 20);
  const auto out = t.output<float>("out", logits.size());
  softmax_rows<<<kRows, 32>>>(t.upload("logits", logits).data(), kColumns, out.data());
  std::vector<double> expected(logits.size());
  for (int row = 0; row < kRows; ++row) {
    double sum = 0;
    for (int i = row * kColumns; i < (row + 1) * kColumns; ++i) sum += expected[i] = std::exp(double{logits[i]});
    for (int i = row * kColumns; i < (row + 1) * kColumns; ++i) expected[i] /= sum;
  }
  t.expect_near(out, expected, {.abs = 1e-30, .rel = 1e-4});
}

// A tiled product against a plain kernel as its oracle: nearly all the work is the device's.
constexpr int kTile = 16;

__global__ void multiply_tiled(const float* a, const float* b, int n, float* c) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int row = blockIdx.y * kTile + threadIdx.y, column = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
  for (int from = 0; from < n; from += kTile) {
    left[threadIdx.y][threadIdx.x] = a[row * n + from + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(from + threadIdx.y) * n + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void multiply_plain(const float* a, const float* b, int n, float* c) {
  const int row = blockIdx.y * kTile + threadIdx.y, column = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

void product(warpdiff::Case& t, int n) {
  const auto a = t.upload("a", t.array<float>("a", n * n, -1, 1)), b = t.upload("b", t.array<float>("b", n * n, -1, 1));
  const auto c = t.output<float>("c", n * n), plain = t.output<float>("plain", n * n);
  const dim3 grid(n / kTile, n / kTile), block(kTile, kTile);
  multiply_tiled<<<grid, block>>>(a.data(), b.data(), n, c.data());
  multiply_plain<<<grid, block>>>(a.data(), b.data(), n, plain.data());
  t.expect_near(c, plain.download(), {.abs = 1e-3});
}

void product_32(warpdiff::Case& t) { product(t, 32); }
void product_256(warpdiff::Case& t) { product(t, 256); }

// A library's device-wide algorithm, with temporary storage and several kernels.
void radix_sort(warpdiff::Case& t) {
  auto keys = t.array<unsigned>("keys", 500);
  const auto in = t.upload("keys", keys);
  const auto out = t.output<unsigned>("sorted", keys.size());
  void* temporary = nullptr;
  std::size_t bytes = 0;
  cub::DeviceRadixSort::SortKeys(nullptr, bytes, in.data(), out.data(), 500);
  cudaMalloc(&temporary, bytes);
  cub::DeviceRadixSort::SortKeys(temporary, bytes, in.data(), out.data(), 500);
  cudaFree(temporary);
  std::sort(keys.begin(), keys.end());
  t.expect_equal(out, keys);
}

}  // namespace

WARPDIFF_TARGET(stateless);
WARPDIFF_TARGET(workspace);
WARPDIFF_TARGET(streams);
WARPDIFF_TARGET(graph);
WARPDIFF_TARGET(constant_taps);
WARPDIFF_TARGET(softmax);
WARPDIFF_TARGET(product_32);
WARPDIFF_TARGET(product_256);
WARPDIFF_TARGET(radix_sort);
