// Device code that makes nvcc use much of PTX's syntax. It is compiled and parsed, never run.
#include <cuda_fp16.h>

#include <cassert>
#include <cstdio>

struct __align__(16) Point {
  float x, y, z;
};

__constant__ double weights[4] = {0.5, -2};
__device__ int table[3] = {1, -2, 3};
__device__ int* into_table = table + 1;

__device__ __noinline__ int negated(int x) { return -x; }
__device__ __noinline__ int doubled(int x) { return 2 * x; }
__device__ int (*operations[2])(int) = {negated, doubled};

__device__ int innermost(const volatile int* at) { return *at; }
__device__ int middle(const volatile int* at) { return innermost(at) + 1; }

extern "C" __global__ void inlines(const volatile int* in, int* out) { *out = middle(in); }

extern "C" __global__ void __launch_bounds__(256, 2)
    everything(const Point* points, Point origin, cudaTextureObject_t texture, __half* halves, int* out, int n) {
  __shared__ float staged[256];
  extern __shared__ int dynamic[];
  int own[16];
  assert(n > 0);
#pragma unroll 1
  for (int i = 0; i < 16; ++i) own[i] = out[i - 1] + *into_table;
  const Point point = points[threadIdx.x];
  float texel;  // not through tex2D, which only nvcc can parse
  asm("{.reg.f32 y, z, w; tex.2d.v4.f32.f32 {%0, y, z, w}, [%1, {%2, %2}];}" : "=f"(texel) : "l"(texture), "f"(0.5F));
  staged[threadIdx.x] = point.x * origin.x + point.y + point.z + texel;
  dynamic[n] = __syncthreads_count(own[n] > 0);
  halves[n] = __hadd(halves[0], __float2half(staged[n] * weights[n]));
  atomicAdd(out, __shfl_down_sync(0xffffffff, operations[n](dynamic[0]), 1));
  if (n == 7) printf("%d\n", n);
}

__device__ int total;

__device__ __noinline__ int gathered(const int* anywhere, int n) { return anywhere[n] + blockIdx.y; }

// Every kind of access that instrumentation checks, and nothing that it refuses.
extern "C" __global__ void batchable(const __grid_constant__ Point origin, const int4* in, int* out, int n) {
  __shared__ int staged[64];
  extern __shared__ int dynamic[];
  int own[8];
  assert(n > 0);
  for (int i = 0; i < n; ++i) own[i] = staged[i] = dynamic[i] = in[i].x + in[i].w + static_cast<int>(weights[i]);
  const int sum = gathered(own, n) + gathered(staged, n) + gathered(reinterpret_cast<const int*>(&origin), n);
  out[blockIdx.x] = own[n / 2] + atomicAdd(&total, sum) + atomicCAS(staged + n, 0, 1);
}
