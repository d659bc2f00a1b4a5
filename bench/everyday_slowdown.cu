// An ordinary CUDA program for `warpdiff run`: everyday kernels' times over those of a plain loop on one host core.
// Its host code must be optimised and uninstrumented, or the ratios flatter the simulator.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda_fp16.h>
#include <mma.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

namespace {

template <class Work>
double best_seconds(Work work) {
  double best = 1e9;
  for (int round = 0; round < 3; ++round) {
    const auto from = std::chrono::steady_clock::now();
    work();
    cudaDeviceSynchronize();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - from).count());
  }
  return best;
}

// Small whole numbers, so that float results are exact in any order.
template <class T>
std::vector<T> numbers(std::size_t count, unsigned below) {
  static std::mt19937 random;
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random() % below);
  return values;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* copy;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

std::vector<double> ratios;

template <class T, class Host, class Device>
void measure(const char* name, std::size_t results, Host on_host, Device on_device) {
  std::vector<T> expected(results), actual(results);
  T* out = upload(actual);
  const double host = best_seconds([&] { on_host(expected.data()); }), device = best_seconds([&] { on_device(out); });
  cudaMemcpy(actual.data(), out, results * sizeof(T), cudaMemcpyDeviceToHost);
  if (actual != expected) std::printf("%s: wrong results\n", name), std::exit(1);
  std::printf("%-16s host %8.3f ms, device %9.3f ms, %7.1f times\n", name, host * 1e3, device * 1e3, device / host);
  ratios.push_back(device / host);
}

constexpr int kTile = 16, kSide = 192, kCount = 1 << 20, kImage = 512;

__global__ void multiply_tiled(const float* a, const float* b, float* c) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int row = blockIdx.y * kTile + threadIdx.y, column = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
  for (int from = 0; from < kSide; from += kTile) {
    left[threadIdx.y][threadIdx.x] = a[row * kSide + from + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(from + threadIdx.y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;
}

__global__ void multiply_tensor(const __half* a, const __half* b, float* c) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> left;
  fragment<matrix_b, 16, 16, 16, __half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < kSide; k += 16) {
    load_matrix_sync(left, a + blockIdx.y * 16 * kSide + k, kSide);
    load_matrix_sync(right, b + k * kSide + blockIdx.x * 16, kSide);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(c + blockIdx.y * 16 * kSide + blockIdx.x * 16, sum, kSide, mem_row_major);
}

__global__ void sum_blocks(const int* in, int* sums) {
  __shared__ int partial[256];
  partial[threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
  for (unsigned step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] += partial[threadIdx.x + step];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

__global__ void count_bins(const int* in, int* bins) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < kCount; i += gridDim.x * 256) atomicAdd(&own[in[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
}

__host__ __device__ int blur_at(const int* in, int x, int y) {
  if (x == 0 || y == 0 || x == kImage - 1 || y == kImage - 1) return 0;
  const int* at = in + y * kImage + x;
  return at[0] + at[-1] + at[1] + at[-kImage] + at[kImage];
}

__global__ void blur(const int* in, int* out) {
  const int x = blockIdx.x * kTile + threadIdx.x, y = blockIdx.y * kTile + threadIdx.y;
  out[y * kImage + x] = blur_at(in, x, y);
}

__host__ __device__ int gather_row(const int* columns, const int* in, int row) {
  int sum = 0;
  for (int i = row * 16; i < row * 16 + 16; ++i) sum += in[columns[i]];
  return sum;
}

__global__ void gather(const int* columns, const int* in, int* out) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  out[row] = gather_row(columns, in, row);
}

void products() {
  const auto a = numbers<float>(kSide * kSide, 8), b = numbers<float>(kSide * kSide, 8);
  const auto on_host = [&](float* c) {
    for (int row = 0; row < kSide; ++row) {
      for (int column = 0; column < kSide; ++column) {
        float sum = 0;
        for (int k = 0; k < kSide; ++k) sum += a[row * kSide + k] * b[k * kSide + column];
        c[row * kSide + column] = sum;
      }
    }
  };
  const dim3 grid(kSide / kTile, kSide / kTile);
  const float *left = upload(a), *right = upload(b);
  measure<float>("tiled product", a.size(), on_host,
                 [&](float* c) { multiply_tiled<<<grid, dim3(kTile, kTile)>>>(left, right, c); });
  const __half* half_left = upload(std::vector<__half>(a.begin(), a.end()));
  const __half* half_right = upload(std::vector<__half>(b.begin(), b.end()));
  measure<float>("tensor product", a.size(), on_host,
                 [&](float* c) { multiply_tensor<<<grid, 32>>>(half_left, half_right, c); });
}

void arrays() {
  const auto values = numbers<int>(kCount, 256), columns = numbers<int>(kCount / 4, kCount);
  const int *in = upload(values), *device_columns = upload(columns);
  measure<int>(
      "block sums", kCount / 256,
      [&](int* sums) {
        for (int i = 0; i < kCount / 256; ++i) sums[i] = std::reduce(&values[i * 256], &values[i * 256] + 256);
      },
      [&](int* sums) { sum_blocks<<<kCount / 256, 256>>>(in, sums); });
  measure<int>(
      "histogram", 256,
      [&](int* bins) {
        std::fill_n(bins, 256, 0);
        for (const int value : values) ++bins[value];
      },
      [&](int* bins) {
        cudaMemset(bins, 0, 256 * sizeof(int));
        count_bins<<<16, 256>>>(in, bins);
      });
  measure<int>(
      "stencil", kImage * kImage,
      [&](int* out) {
        for (int y = 0; y < kImage; ++y)
          for (int x = 0; x < kImage; ++x) out[y * kImage + x] = blur_at(values.data(), x, y);
      },
      [&](int* out) { blur<<<dim3(kImage / kTile, kImage / kTile), dim3(kTile, kTile)>>>(in, out); });
  measure<int>(
      "sparse gather", kCount / 64,
      [&](int* out) {
        for (int row = 0; row < kCount / 64; ++row) out[row] = gather_row(columns.data(), values.data(), row);
      },
      [&](int* out) { gather<<<kCount / 64 / 256, 256>>>(device_columns, in, out); });

  std::size_t bytes = 16 << 20;
  void* temporary;
  cudaMalloc(&temporary, bytes);
  measure<int>(
      "CUB scan", kCount, [&](int* out) { std::inclusive_scan(values.begin(), values.end(), out); },
      [&](int* out) { cub::DeviceScan::InclusiveSum(temporary, bytes, in, out, kCount); });
  measure<int>(
      "CUB sort", kCount / 16, [&](int* out) { std::sort(out, std::copy_n(columns.data(), kCount / 16, out)); },
      [&](int* out) { cub::DeviceRadixSort::SortKeys(temporary, bytes, device_columns, out, kCount / 16); });
}

}  // namespace

int main() {
  products();
  arrays();
  double logs = 0;
  for (const double ratio : ratios) logs += std::log(ratio);
  std::printf("geometric mean %.1f, worst %.1f\n", std::exp(logs / ratios.size()),
              *std::max_element(ratios.begin(), ratios.end()));
}
