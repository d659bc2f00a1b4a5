// Recursion, calls through pointers, the stack, and the functions that the driver provides.
#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

using Calls = SimulatedCase;
using Ints = std::vector<int>;

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

// Each level passes the address of its own array down.
__device__ __noinline__ int sum_down(int depth, const int* above) {
  int own[3];
  for (int index = 0; index < 3; ++index) own[(index + depth) % 3] = above[index] + depth;
  return (depth > 0 ? sum_down(depth - 1, own) : 0) + own[depth % 3];
}

__global__ void recurse(int* out) {
  const int start[3]{1, 1, 1};
  out[threadIdx.x] = 1000 * fibonacci(threadIdx.x) + sum_down(threadIdx.x % 3, start);
}

TEST_F(Calls, EachLevelOfARecursionKeepsItsRegistersAndLocals) {
  int* out = output(8);
  recurse<<<1, 8>>>(out);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(download(out, 8), (Ints{1, 1004, 1011, 2001, 3004, 5011, 8001, 13004}));
}

__device__ __noinline__ int descend(volatile int* depth) { return --*depth == 0 ? 0 : descend(depth) * 3 + *depth; }
__global__ void recurse_until(int* depth) { *depth = descend(depth); }

TEST_F(Calls, EndlessRecursionIsAFinding) {
  recurse_until<<<1, 1>>>(upload("depth", Ints{100}));
  EXPECT_TRUE(is_clean());
  recurse_until<<<1, 1>>>(upload("depth", Ints{0}));
  EXPECT_TRUE(found(Kind::cuda_error, "descend(depth) * 3", "a stack overflow"));
}

struct Shape {
  __device__ virtual int area() const { return 0; }
};

struct Square : Shape {
  __device__ explicit Square(int length) : side(length) {}
  __device__ int area() const override { return side * side; }
  int side;
};

__global__ void make_shapes(Shape** shapes) {
  shapes[threadIdx.x] = threadIdx.x == 1 ? new Shape : new Square(threadIdx.x + 2);
}
__global__ void measure(Shape** shapes, int* out) { out[threadIdx.x] = shapes[threadIdx.x]->area(); }
__global__ void release(Shape** shapes) { free(shapes[threadIdx.x]); }

TEST_F(Calls, ObjectsOnTheHeapKeepTheirVirtualFunctionsFromOneKernelToTheNext) {
  auto** shapes = output<Shape*>(3);
  int* out = output(3);
  make_shapes<<<1, 3>>>(shapes);
  measure<<<1, 3>>>(shapes, out);
  release<<<1, 3>>>(shapes);
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(download(out, 3), (Ints{4, 0, 16}));
  release<<<1, 1>>>(shapes);
  EXPECT_TRUE(found(Kind::cuda_error, "free(shapes", "already freed"));
}

__global__ void use_heap(int index, bool frees_first, int* out) {
  auto* words = static_cast<volatile int*>(malloc(8));
  if (frees_first) free(const_cast<int*>(words));
  words[index] = 1;
  *out = malloc(std::size_t{1} << 40) == nullptr;
}

TEST_F(Calls, TheHeapIsCheckedForBoundsAndUseAfterFree) {
  int* out = output(1);
  use_heap<<<1, 1>>>(1, false, out);
  EXPECT_TRUE(is_clean());
  use_heap<<<1, 1>>>(2, false, out);
  EXPECT_TRUE(found(Kind::out_of_bounds, "words[index]", "malloc#1+8"));
  next_case();
  use_heap<<<1, 1>>>(1, true, output(1));
  EXPECT_TRUE(found(Kind::out_of_bounds, "words[index]", "freed"));
}

__global__ void call_through(int (*function)(int), int* out) { *out = function(1); }

TEST_F(Calls, APointerToNoDeviceFunctionIsAFinding) {
  call_through<<<1, 1>>>(nullptr, output(1));
  EXPECT_TRUE(found(Kind::cuda_error, "function(1)", "no device function"));
}

__global__ void print(const char* text, int* out) {
  *out = printf("%d|%5.2f|%-4s|%llx|%c|%*u|%.2s|%%|%hhd\n", -3, 2.5F, text, 1ULL << 40, 'x', 3, 7U, text, 257);
}

TEST_F(Calls, PrintfFormatsAsTheHostDoesAndChecksItsStrings) {
  int* out = output(1);
  testing::internal::CaptureStdout();
  print<<<1, 1>>>(upload("text", std::vector<char>{'a', 'b', 'c', 0}), out);
  EXPECT_TRUE(is_clean());
  print<<<1, 1>>>(upload("text", std::vector<char>{'a'}), out);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "-3| 2.50|abc |10000000000|x|  7|ab|%|1\n-3| 2.50|a   |10000000000|x|  7|a|%|1\n");
  EXPECT_TRUE(found(Kind::out_of_bounds, "printf(", "text+1"));
}

__global__ void print_wide() { printf("%5000d", 7); }

TEST_F(Calls, PrintfCutsNoLongField) {
  testing::internal::CaptureStdout();
  print_wide<<<1, 1>>>();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), std::string(4999, ' ') + '7');
}

TEST_F(Calls, HandWrittenFunctionsMayUseRegistersTheStackAndJumpTables) {
  int* out = output(3);
  run_ptx(
      ".reg .b32 r; .reg .b64 a; call (r), pick, (%laneid, 10); mad.wide.u32 a, %laneid, 4, out; st.global.u32 [a], r;",
      3, out,
      ".func (.reg .b32 sum) pick(.reg .b32 which, .reg .b32 base) { .reg .b64 p; .reg .b32 kept;"
      "alloca.u64 p, 8; st.local.u32 [p+4], base; TABLE: .branchtargets A, B, A; brx.idx which, TABLE;"
      "A: mov.u32 sum, 1; bra END; B: mov.u32 sum, 2; END: ld.local.u32 kept, [p+4]; add.u32 sum, sum, kept; ret; }");
  EXPECT_TRUE(is_clean());
  EXPECT_EQ(download(out, 3), (Ints{11, 12, 11}));
}

}  // namespace
}  // namespace warpdiff::test
