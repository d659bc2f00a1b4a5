// Correct kernels with strong and weak targets, for `warpdiff mutate`.
#include <numeric>
#include <thread>

#include <warpdiff/warpdiff.hpp>

namespace {

using warpdiff::Case;

constexpr int kBlock = 32;

__global__ void scale(const float* x, float factor, int n, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = factor * x[i] + 0.5f;  // the arithmetic
  }
}

void check_scale(Case& t, int n, warpdiff::Tolerance tolerance) {
  const auto x = t.array<float>("x", n, 1, 2);
  const float factor = t.value<float>("factor", 1, 2);
  const auto y = t.output<float>("y", n);
  scale<<<(n + kBlock - 1) / kBlock, kBlock>>>(t.upload("x", x).data(), factor, n, y.data());
  std::vector<double> expected;
  for (const double element : x) expected.push_back(factor * element + 0.5);
  t.expect_near(y, expected, tolerance);
}

void strong(Case& t) { check_scale(t, t.value<int>("n", 1, 100), {.rel = 1e-6}); }
void whole_blocks(Case& t) { check_scale(t, kBlock * t.value<int>("blocks", 1, 3), {.rel = 1e-6}); }
void loose(Case& t) { check_scale(t, t.value<int>("n", 1, 100), {.rel = 0.4}); }

// A worker that has run a case can no longer fork.
void with_thread(Case& t) {
  static const bool kHasStarted =
      (std::thread([] { std::this_thread::sleep_for(std::chrono::hours(1)); }).detach(), true);
  if (kHasStarted) strong(t);
}

__global__ void sum(const int* values, int n, int* total) {
  __shared__ int parts[2 * kBlock];
  int part = 0;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) part = values[i];
  parts[threadIdx.x] = part;
  __syncthreads();
  if (n > 1000) {
    parts[threadIdx.x] = 7 * values[n - 1];  // never runs
  }
  if (threadIdx.x < kBlock) atomicAdd(total, parts[threadIdx.x] + parts[threadIdx.x + kBlock]);
}

void synchronised(Case& t) {
  const auto values = t.array<int>("values", {1, 200}, -100, 100);
  const int n = static_cast<int>(values.size());
  const auto total = t.upload("total", std::vector<int>{0});
  sum<<<(n + 2 * kBlock - 1) / (2 * kBlock), 2 * kBlock>>>(t.upload("values", values).data(), n, total.data());
  t.expect_equal(total, std::accumulate(values.begin(), values.end(), 0));
}

// Some of its mutants never end, and others make the host crash.
__global__ void count_steps(unsigned long long value, int* steps) {
  int count = 0;
  while (value != 1) {
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
    ++count;
  }
  *steps = count;
}

void dangerous(Case& t) {
  unsigned long long value = t.value<unsigned>("value", 1, 1000);
  const auto steps = t.output<int>("steps", 1);
  count_steps<<<1, 1>>>(value, steps.data());
  int expected = 0;
  for (; value != 1; ++expected) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  if (steps.download()[0] < expected) std::abort();
  t.expect_equal(steps, expected);
}

__global__ void fill_table(int* table) { table[threadIdx.x] = threadIdx.x * threadIdx.x; }
__global__ void look_up(const int* table, int index, int* out) { *out = table[index]; }

// Only a process's first case launches fill_table.
void keeps_table(Case& t) {
  static int* const kTable = [] {
    int* table = nullptr;
    cudaMalloc(&table, kBlock * sizeof(int));
    fill_table<<<1, kBlock>>>(table);
    return table;
  }();
  const int index = t.value<int>("index", 0, kBlock - 1);
  const auto out = t.output<int>("out", 1);
  look_up<<<1, 1>>>(kTable, index, out.data());
  t.expect_equal(out, index * index);
}

void faulty(Case& t) {
  const auto y = t.output<float>("y", 1);
  scale<<<1, kBlock>>>(t.upload("x", std::vector<float>{1}).data(), 1, 2, y.data());
  t.expect_equal(y, 1.5f);
}

}  // namespace

WARPDIFF_TARGET(strong);
WARPDIFF_TARGET(whole_blocks);
WARPDIFF_TARGET(loose);
WARPDIFF_TARGET(with_thread);
WARPDIFF_TARGET(synchronised);
WARPDIFF_TARGET(dangerous);
WARPDIFF_TARGET(keeps_table);
WARPDIFF_TARGET(faulty);
