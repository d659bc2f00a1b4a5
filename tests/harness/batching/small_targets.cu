#include <array>
#include <cassert>

#include <warpdiff/warpdiff.hpp>

#include "small_targets.hpp"

namespace warpdiff::test::small {

__device__ int last_n;

namespace {

__global__ void add_one(int n, int* sum) { *sum = n + 1; }

__global__ void misbehave(int how, volatile int* zeros) {
  if (how == kStoresFarAway) zeros[1 << 26] = 1;
  if (how == kLoadsMisaligned)
    zeros[1] = *reinterpret_cast<volatile short*>(reinterpret_cast<volatile char*>(zeros) + 1);
  assert(how != kFailsAssertion);
  while (how == kSpins && zeros[0] == 0) {
  }
  for (int count = 0; how == kCountsForever && zeros[0] == 0; ++count) zeros[1] = count;
}

__global__ void count_up(int n, volatile int* count) {
#pragma unroll 1
  for (int i = 1; i <= n; ++i) *count = i;
}

__global__ void store_thread_index(unsigned* index) { *index = threadIdx.x; }

__global__ void remember(int n) { last_n = n; }

int draw_n(Case& t) { return t.value<int>("n", 0, 1'000'000); }

int add_one_on_device(Case& t, int n, bool is_cooperative = false) {
  const auto sum = t.output<int>("sum", 1);
  int* address = sum.data();
  std::array<void*, 2> arguments{&n, &address};
  if (is_cooperative) {
    cudaLaunchCooperativeKernel(add_one, 1, 1, arguments.data());
  } else {
    add_one<<<1, 1>>>(n, address);
  }
  return sum.download()[0];
}

}  // namespace

void correct(Case& t) {
  const int n = draw_n(t);
  t.expect(add_one_on_device(t, n) == n + 1, "the sum is right");
}

void wrong_at_seven(Case& t) { t.expect(add_one_on_device(t, draw_n(t)) != 8, "the sum is not eight"); }

void wrong_only_instrumented(Case& t) {
  correct(t);
  t.expect(!has_run_instrumented(), "the kernel is not instrumented");
}

void wrong_only_uninstrumented(Case& t) {
  correct(t);
  t.expect(has_run_instrumented(), "the kernel is instrumented");
}

void wrong_instrumented_and_in_every_nth_other_run(Case& t) {
  static int passes = 0;
  const int n = draw_n(t);
  add_one_on_device(t, n);
  passes = has_run_instrumented() ? 0 : (passes + 1) % n;
  t.expect(passes != 0, "the run is lucky");
}

void keeps_n_in_a_static(Case& t) {
  static int n = 0;
  n = draw_n(t);
  const int sum = add_one_on_device(t, n);
  t.expect(sum == n + 1, "the sum is right");
}

void leaks_at_seven(Case& t) {
  const int n = draw_n(t);
  void* memory = nullptr;
  cudaMalloc(&memory, 4);
  add_one_on_device(t, n);
  if (n != 7) cudaFree(memory);
}

void keeps_a_large_workspace(Case& t) {
  static void* workspace = nullptr;
  if (workspace == nullptr) cudaMalloc(&workspace, 20 << 20);
  correct(t);
}

void is_discarded_before_its_free_at_seven(Case& t) {
  const int n = draw_n(t);
  void* memory = nullptr;
  cudaMalloc(&memory, 4);
  add_one_on_device(t, n);
  t.assume(n != 7);
  cudaFree(memory);
}

void allocates_n_kibibytes(Case& t) {
  const int n = draw_n(t);
  t.output<char>("scratch", std::size_t{1024} * n);
  add_one_on_device(t, n);
}

void launches_cooperatively_at_seven(Case& t) {
  const int n = draw_n(t);
  t.expect(add_one_on_device(t, n, /*is_cooperative=*/n == 7) == n + 1, "the sum is right");
}

void misbehaves(Case& t) {
  const int how = draw_n(t);
  const auto zeros = t.output<int>("zeros", 2, 0);
  misbehave<<<1, 1>>>(how, zeros.data());
}

void misbehaves_before_a_cooperative_launch(Case& t) {
  misbehaves(t);
  add_one_on_device(t, 0, /*is_cooperative=*/true);
}

void loops_n_times(Case& t) {
  const int n = draw_n(t);
  const auto count = t.output<int>("count", 1, 0);
  count_up<<<1, 1>>>(n, count.data());
  t.expect(count.download()[0] == n, "the loop ran to its end");
}

void races_at_seven(Case& t) {
  const int threads = draw_n(t) == 7 ? 64 : 1;
  const auto index = t.output<unsigned>("index", 1);
  store_thread_index<<<1, threads>>>(index.data());
}

void uses_a_device_variable(Case& t) { remember<<<1, 1>>>(draw_n(t)); }

}  // namespace warpdiff::test::small
