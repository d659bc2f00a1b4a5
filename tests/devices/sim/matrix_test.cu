// Tensor cores as CUDA C++ uses them. tests/devices/hardware has their layouts and arithmetic.
#include <mma.h>

#include "simulated_case.hpp"

namespace warpdiff::test {
namespace {

namespace wmma = nvcuda::wmma;

constexpr int kSide = 16;
constexpr int kElements = kSide * kSide;

class Matrices : public SimulatedCase {
 protected:
  template <class T>
  static std::vector<T> small_numbers(int count, int period) {
    std::vector<T> numbers(count);
    for (int index = 0; index < count; ++index) numbers[index] = static_cast<T>(index % period - period / 2);
    return numbers;
  }

  // A is stored by rows, and B by columns.
  template <class T, class Sum, int kM, int kN>
  void check_product();
};

template <class T, class Sum, int kM, int kN>
__global__ void multiply(const T* a, const T* b, int depth, Sum* out) {
  wmma::fragment<wmma::matrix_a, kM, kN, kSide, T, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, kM, kN, kSide, T, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, kM, kN, kSide, Sum> sum;
  wmma::fill_fragment(sum, Sum{1});
  for (int k = 0; k < depth; k += kSide) {
    wmma::load_matrix_sync(left, a + k, depth);  // the load of A
    wmma::load_matrix_sync(right, b + k, depth);
    wmma::mma_sync(sum, left, right, sum);
  }
  wmma::store_matrix_sync(out, sum, kN, wmma::mem_row_major);  // the store
}

template <class T, class Sum, int kM, int kN>
void Matrices::check_product() {
  constexpr int kDepth = 3 * kSide;
  next_case();
  const std::vector<T> a = small_numbers<T>(kM * kDepth, 7);
  const std::vector<T> b = small_numbers<T>(kN * kDepth, 11);
  std::vector<Sum> expected(kElements, 1);
  for (int index = 0; index < kElements; ++index) {
    for (int k = 0; k < kDepth; ++k) {
      expected[index] += static_cast<Sum>(a[index / kN * kDepth + k]) * static_cast<Sum>(b[index % kN * kDepth + k]);
    }
  }
  Sum* out = output<Sum>(kElements);
  multiply<T, Sum, kM, kN><<<1, 32>>>(upload("a", a), upload("b", b), kDepth, out);
  EXPECT_EQ(download(out, kElements), expected);
  EXPECT_TRUE(is_clean());
}

TEST_F(Matrices, AProductIsRightInEveryShape) {
  check_product<__half, float, 16, 16>();
  check_product<__half, float, 8, 32>();
  check_product<__half, float, 32, 8>();
  check_product<signed char, int, 16, 16>();
  check_product<signed char, int, 8, 32>();
  check_product<signed char, int, 32, 8>();
}

TEST_F(Matrices, AMatrixThatEndsPastItsBufferIsFound) {
  const auto run = [&](int a_size, int out_size) {
    next_case();
    multiply<__half, float, 16, 16><<<1, 32>>>(upload("a", small_numbers<__half>(a_size, 7)),
                                               upload("b", small_numbers<__half>(kElements, 7)), kSide,
                                               output<float>(out_size));
  };
  run(kElements - 2, kElements);
  EXPECT_TRUE(found(Kind::out_of_bounds, "the load of A", "load at a+508 (a has 508 bytes)"));
  run(kElements, kElements - 2);
  EXPECT_TRUE(found(Kind::out_of_bounds, "the store", "store at out+1016 (out has 1,016 bytes)"));
}

__global__ void load_padded(int stride, float* out) {
  __shared__ __align__(32) __half tile[2 * kElements];
  for (int index = threadIdx.x; index < 2 * kElements; index += 32) tile[index] = index;
  __syncwarp();
  wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, __half, wmma::row_major> left;
  wmma::load_matrix_sync(left, tile, stride);  // the padded load
  out[threadIdx.x] = left.x[0];
}

// Each lane keeps only 4 bytes of a row, but a GPU reads the rows of shared memory 16 bytes at a time.
TEST_F(Matrices, RowsInSharedMemoryMustBeAlignedTo16Bytes) {
  float* out = output<float>(32);
  load_padded<<<1, 32>>>(kSide + 8, out);
  EXPECT_EQ(download(out, 32)[5], kSide + 8 + 2);
  EXPECT_TRUE(is_clean());
  next_case();
  load_padded<<<1, 32>>>(kSide + 4, output<float>(32));
  EXPECT_TRUE(found(Kind::misaligned_access, "the padded load", "16-byte shared load at tile+40"));
}

// The first warp stores a matrix, and the second loads it.
__global__ void hand_over(bool waits, float* out) {
  __shared__ __align__(32) float tile[kElements];
  wmma::fragment<wmma::accumulator, kSide, kSide, kSide, float> sum;
  wmma::fill_fragment(sum, 3);
  if (threadIdx.x < 32) wmma::store_matrix_sync(tile, sum, kSide, wmma::mem_row_major);
  if (waits) __syncthreads();
  if (threadIdx.x < 32) return;
  wmma::load_matrix_sync(sum, tile, kSide, wmma::mem_col_major);
  wmma::store_matrix_sync(out, sum, kSide, wmma::mem_row_major);
}

TEST_F(Matrices, WarpsThatShareAMatrixNeedABarrier) {
  float* out = output<float>(kElements);
  hand_over<<<1, 64>>>(true, out);
  EXPECT_EQ(download(out, kElements), std::vector<float>(kElements, 3));
  EXPECT_TRUE(is_clean());
  next_case();
  hand_over<<<1, 64>>>(false, output<float>(kElements));
  EXPECT_TRUE(found(Kind::data_race, "(tile, sum", "tile"));
}

// The lanes from 8 on name no row, so their addresses may be anything.
__global__ void load_rows(int offset_of_last_row, unsigned* out) {
  __shared__ __align__(16) unsigned rows[32];
  rows[threadIdx.x] = threadIdx.x;
  __syncwarp();
  unsigned address = __cvta_generic_to_shared(rows) + (threadIdx.x == 7 ? offset_of_last_row : 16 * threadIdx.x);
  if (threadIdx.x >= 8) address = 1;
  unsigned pair = 0;
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(address));  // the rows
  out[threadIdx.x] = pair;
}

TEST_F(Matrices, OnlyTheRowsThatLdmatrixUsesAreChecked) {
  auto* out = output<unsigned>(32);
  load_rows<<<1, 32>>>(112, out);
  EXPECT_EQ(download(out, 32)[31], 31U);
  EXPECT_TRUE(is_clean());
  next_case();
  load_rows<<<1, 32>>>(128, output<unsigned>(32));
  EXPECT_TRUE(found(Kind::out_of_bounds, "the rows", "load at rows+128 (rows has 128 bytes)"));
  next_case();
  load_rows<<<1, 32>>>(104, output<unsigned>(32));
  EXPECT_TRUE(found(Kind::misaligned_access, "the rows", "16-byte shared load at rows+104"));
}

}  // namespace
}  // namespace warpdiff::test
