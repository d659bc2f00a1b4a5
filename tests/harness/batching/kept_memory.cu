#include <cuda_pipeline.h>

#include <warpdiff/warpdiff.hpp>

#include "kept_memory.hpp"

namespace warpdiff::test::kept {
namespace {

constexpr int kMostValues = 64;
constexpr int kTaps = 4;

__constant__ int taps[kTaps];
__constant__ short biases[3] = {5, 7, 11};
__device__ int* workspace_on_device;
__device__ int counter;
__device__ int pool[8];

// Its pointer is a generic one, to constant or to global memory.
__device__ __noinline__ int element_of(const int* elements, int index) { return elements[index]; }

__global__ void weigh(const int* values, int count, int fault) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i >= count) return;
  int* workspace = workspace_on_device;
  workspace[i] = element_of(values, i) * element_of(taps, i % kTaps) + taps[0] + biases[i % 3];
  atomicAdd(&counter, 1);
  if (i != 0) return;
  if (fault == kOverrunsWorkspace) workspace[kMostValues] = 1;
  if (fault == kMisalignsWorkspace) (void)*reinterpret_cast<volatile short*>(reinterpret_cast<char*>(workspace) + 1);
  if (fault == kOverrunsConstant) workspace[0] += taps[count - 100'000'000];
}

__global__ void store_at(int* elements, int index, int value) { elements[index] = value; }

__global__ void stage(const int* from, int* to) {
  __shared__ int staged;
  __pipeline_memcpy_async(&staged, from, sizeof staged);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  *to = staged;
}

int* static_workspace() {
  static int* const workspace = [] {
    int* memory = nullptr;
    cudaMalloc(&memory, kMostValues * sizeof(int));
    cudaMemcpyToSymbol(workspace_on_device, &memory, sizeof memory);
    return memory;
  }();
  return workspace;
}

}  // namespace

void uses_all_kinds(Case& t) {
  const int fault = t.value<int>("fault", 0, kFaults - 1);
  const auto values = t.array<int>("values", {1, kMostValues}, -1000, 1000);
  const auto weights = t.array<int>("weights", kTaps, -9, 9);
  const int count = static_cast<int>(values.size());
  const int* workspace = static_workspace();

  cudaMemcpyToSymbol(taps, weights.data(), sizeof taps);
  void* counter_address = nullptr;
  cudaGetSymbolAddress(&counter_address, counter);
  if (fault != kKeepsCounter) cudaMemset(counter_address, 0, sizeof counter);
  weigh<<<2, kMostValues / 2>>>(t.upload("values", values).data(), count, fault);

  int counted = 0;
  cudaMemcpyFromSymbol(&counted, counter, sizeof counted);
  t.expect_equal("counter", counted, count);
  const auto weighed = t.output<int>("weighed", count);
  cudaMemcpy(weighed.data(), workspace, count * sizeof(int), cudaMemcpyDeviceToDevice);
  std::vector<int> expected(count);
  constexpr int kBiases[] = {5, 7, 11};
  for (int i = 0; i < count; ++i) expected[i] = values[i] * weights[i % kTaps] + weights[0] + kBiases[i % 3];
  t.expect_equal(weighed, expected);
}

void uses_piece_of_variable(Case& t) {
  const bool overruns = t.value<int>("fault", 0, kFaults - 1) != kNone;
  const int value = t.value<int>("value");
  void* address = nullptr;
  cudaGetSymbolAddress(&address, pool);
  const auto piece = t.piece("piece", static_cast<int*>(address) + 2, 1);
  store_at<<<1, 1>>>(piece.data(), 0, value);
  if (overruns) store_at<<<1, 1>>>(piece.data(), 1, value);
  t.expect_equal(piece, value);
}

void copies_asynchronously(Case& t) {
  const bool uses_workspace = t.value<int>("fault", 0, kFaults - 1) != kNone;
  const int value = t.value<int>("value");
  int* from = uses_workspace ? static_workspace() : t.output<int>("from", 1).data();
  cudaMemcpy(from, &value, sizeof value, cudaMemcpyHostToDevice);
  const auto to = t.output<int>("to", 1);
  stage<<<1, 1>>>(from, to.data());
  t.expect_equal(to, value);
}

}  // namespace warpdiff::test::kept
