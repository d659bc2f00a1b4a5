// Targets that draw tensors. Most share one kernel, whose faults are chosen by a template argument.
#include <cuda_fp16.h>

#include <warpdiff/mdspan.hpp>

namespace {

namespace layouts = warpdiff::layouts;
using warpdiff::Case;
using warpdiff::FloatRange;
using warpdiff::Tensor;

struct Strides {
  std::size_t row, column;
};

template <class T>
Strides strides_of(const warpdiff::DeviceTensor<T>& tensor) {
  return {tensor.stride(0), tensor.stride(1)};
}

enum Fault {
  kNone,
  kIgnoresInputStride,
  kIgnoresOutputStride,
  kStoresPastRow,
  kStoresBeforeStart,
  kStoresToInput,
  kReadsPastEnd,
  kShiftsLaterRows,
  kSkipsLastColumn,
  kWrongForOneValue,
};

// Adds 1 to each element. It has a block for each row.
__global__ void increment(Fault fault, int* in, Strides in_strides, int* out, Strides out_strides, int columns) {
  const std::size_t row = blockIdx.x;
  if (fault == kIgnoresInputStride) in_strides.row = columns;
  if (fault == kIgnoresOutputStride) out_strides.row = columns;
  for (int column = threadIdx.x; column < columns; column += blockDim.x) {
    if (fault == kSkipsLastColumn && column == columns - 1) break;
    int from = fault == kShiftsLaterRows && row > 0 ? (column + 1) % columns : column;
    if (fault == kReadsPastEnd) ++from;
    const int value = in[row * in_strides.row + from * in_strides.column];
    out[row * out_strides.row + column * out_strides.column] =
        fault == kWrongForOneValue && value == 77 ? 0 : value + 1;
  }
  const bool has_next_row = row + 1 < gridDim.x;
  if (threadIdx.x != 0) return;
  if (fault == kStoresPastRow && has_next_row && out_strides.row > columns)
    out[row * out_strides.row + columns] = 0;  // past the row
  if (fault == kStoresToInput && has_next_row && in_strides.row > columns) in[row * in_strides.row + columns] = 0;
  if (fault == kStoresBeforeStart && row == 0 && reinterpret_cast<std::uintptr_t>(out) % 16 != 0) out[-1] = 0;
}

void check_increment(Case& t, Fault fault, warpdiff::Layouts of_input, warpdiff::Layouts of_output) {
  const int rows = t.value<int>("rows", 1, 12);
  const int columns = t.value<int>("columns", 1, 40);
  const auto x = t.tensor<int>("x", {rows, columns}, 0, 100, of_input);
  const auto in = t.upload(x);
  const auto out = t.output_tensor<int>("out", {rows, columns}, of_output);
  increment<<<rows, 32>>>(fault, in.data(), strides_of(in), out.data(), strides_of(out), columns);

  Tensor<int> expected(x.shape());
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) expected(row, column) = x(row, column) + 1;
  }
  t.expect_equal(out, expected);
}

void any_layout(Case& t) { check_increment(t, kNone, layouts::any, layouts::any); }
void ignores_input_stride(Case& t) { check_increment(t, kIgnoresInputStride, layouts::padded, {}); }
void ignores_output_stride(Case& t) { check_increment(t, kIgnoresOutputStride, {}, layouts::padded); }
void stores_past_row(Case& t) { check_increment(t, kStoresPastRow, layouts::any, layouts::padded); }
void stores_before_start(Case& t) { check_increment(t, kStoresBeforeStart, {}, layouts::sliced); }
void stores_to_input(Case& t) { check_increment(t, kStoresToInput, layouts::padded, {}); }
void reads_past_end(Case& t) { check_increment(t, kReadsPastEnd, {}, {}); }
void shifts_later_rows(Case& t) { check_increment(t, kShiftsLaterRows, layouts::any, layouts::any); }
void skips_last_column(Case& t) { check_increment(t, kSkipsLastColumn, {}, layouts::padded); }
void wrong_for_one_value(Case& t) { check_increment(t, kWrongForOneValue, layouts::any, layouts::any); }

// Takes two tensors of one layout as flat arrays, and so copies the gaps too.
void copies_gaps(Case& t) {
  const auto x = t.tensor<int>("x", {2, 3}, 0, 100, layouts::padded);
  const auto in = t.upload(x);
  const auto out = t.output_like<int>("out", x.layout());
  cudaMemcpy(out.data(), in.data(), x.layout().storage_size() * sizeof(int), cudaMemcpyDeviceToDevice);
  t.expect_equal(out, x);
}

void copies_rows(Case& t) {
  const auto x = t.tensor<int>("x", {2, 3}, 0, 100, layouts::padded);
  const auto in = t.upload(x);
  const auto out = t.output_tensor<int>("out", x.shape(), layouts::padded, 7);
  t.expect_equal(out.slice(1, 2, 1), {7, 7});
  cudaMemcpy2D(out.data(), out.stride(0) * sizeof(int), in.data(), in.stride(0) * sizeof(int), 3 * sizeof(int), 2,
               cudaMemcpyDeviceToDevice);
  t.expect_equal(out, x);
}

// The usual way to an atomic on a byte takes its whole word, which may reach into a gap.
__global__ void count_in_bytes(std::uint8_t* counts, std::size_t stride) {
  const auto address = reinterpret_cast<std::uintptr_t>(counts + blockIdx.x * stride);
  atomicAdd(reinterpret_cast<unsigned*>(address & ~std::uintptr_t{3}), 1U << address % 4 * 8);
}

// This way also compares the gap's bytes, to see whether another thread came first.
__global__ void count_by_swapping(std::uint8_t* counts, std::size_t stride) {
  auto* word = reinterpret_cast<unsigned*>(counts + blockIdx.x * stride);
  unsigned seen = *word;
  for (unsigned assumed = ~seen; assumed != seen;) {
    assumed = seen;
    seen = atomicCAS(word, assumed, (assumed & ~0xffU) | ((assumed + 1) & 0xff));
  }
}

void word_atomics(Case& t) {
  const auto counts = t.output_tensor<std::uint8_t>("counts", {3, 1}, layouts::padded.aligned_to(4), 0);
  count_in_bytes<<<2, 5>>>(counts.data(), counts.stride(0));
  count_by_swapping<<<2, 3>>>(counts.data(), counts.stride(0));
  t.expect_equal(counts, {8, 8, 0});
}

template <class T>
void round_trip(Case& t, const Tensor<T>& x) {
  t.expect_same_bits(t.upload(x), x);
}

struct Opaque {
  char bytes[3];
};

void every_type_and_rank(Case& t) {
  std::vector<std::size_t> shape(t.size("rank", {0, 4}));
  for (std::size_t& extent : shape) extent = t.size("extent", {0, 3});
  round_trip(t, t.tensor<bool>("flags", shape, layouts::any));
  round_trip(t, t.tensor<__half>("halves", shape, -1, 1, {__half(INFINITY)}, layouts::any.aligned_to(8)));
  round_trip(t, t.tensor<float3>("vectors", shape, FloatRange(-1, 1).without_denormals(), layouts::any));
  round_trip(t, t.tensor<Opaque>("structs", shape, layouts::column_major | layouts::any.with_unit_stride()));
}

using Matrix = warpdiff::StridedMdspan<const float, 2, int>;

__global__ void sum_rows(Matrix matrix, cuda::std::mdspan<float, cuda::std::dextents<int, 1>> sums) {
  float sum = 0;
  for (int column = threadIdx.x; column < matrix.extent(1); column += 32) sum += matrix(blockIdx.x, column);
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x == 0) sums(blockIdx.x) = sum;
}

// With `omitted`, the kernel leaves out that many columns.
void check_row_sums(Case& t, std::size_t omitted, warpdiff::Layouts allowed) {
  const std::size_t rows = t.size("rows", {1, 3});
  const std::size_t columns = t.size("columns", {1, 200});
  const auto x = t.tensor<float>("x", {rows, columns}, FloatRange(-1, 1).least_magnitude(1e-3), allowed);
  const auto sums = t.output_tensor<float>("sums", {rows});
  sum_rows<<<rows, 32>>>(t.upload(x).slice(1, 0, columns - omitted), sums);

  const auto view = warpdiff::to_mdspan<2>(x);
  std::vector<float> plain(rows);
  std::vector<double> exact(rows), magnitudes(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      t.expect(std::fabs(view(row, column)) >= 1e-3F, "the least magnitude");
      plain[row] += view(row, column);
      exact[row] += view(row, column);
      magnitudes[row] += std::fabs(view(row, column));
    }
  }
  const double largest = *std::max_element(magnitudes.begin(), magnitudes.end());
  t.expect_near(sums, exact, warpdiff::tolerance_from(plain, exact, largest));
}

void row_sums(Case& t) { check_row_sums(t, 0, layouts::any.without(layouts::broadcast)); }
void row_sums_without_last(Case& t) { check_row_sums(t, 1, layouts::padded); }

template <class Index>
__global__ void copy_first_column(const std::int8_t* in, Index in_stride, std::int8_t* out, Index out_stride) {
  const Index row = blockIdx.x;
  out[row * out_stride] = in[row * in_stride];
}

template <class Index>
void huge_rows(Case& t) {
  const std::size_t rows = t.size("rows", {1, 1 << 12});
  const auto x = t.tensor<std::int8_t>("x", {rows, t.size("columns", {1, 1 << 20})}, layouts::padded);
  const auto in = t.upload(x);
  const auto out = t.output_tensor<std::int8_t>("out", x.shape(), layouts::padded | layouts::sliced);
  copy_first_column<Index><<<rows, 1>>>(in.data(), in.stride(0), out.data(), out.stride(0));
  t.expect_equal(out.slice(0, rows - 1, 1).slice(1, 0, 1), x(rows - 1, 0));
}

void usual_tolerances(Case& t) {
  const double error = t.value<double>("error", 0, 1);
  t.expect_near(t.output<__half>("half", 1, 1.0F), 1 + error, warpdiff::usual_tolerance<__half>());
  t.expect_near(t.output<float>("float", 1, 1.0F), 1 + error, warpdiff::usual_tolerance<float>());
}

void misuses(Case& t) {
  const int misuse = t.value<int>("misuse", 0, 20);
  Tensor<float> x = t.tensor<float>("x", {2, 3}, -1, 1, layouts::any);
  using RowMajor = cuda::std::mdspan<float, cuda::std::extents<int, cuda::std::dynamic_extent, 3>>;
  switch (misuse) {
    case 1: t.tensor<float>("y", {2, -1}); break;
    case 2: t.tensor<float>("y", std::vector<int>(9, 1)); break;
    case 3: x = Tensor<float>({1 << 20, 1 << 20}); break;
    case 4: t.output_like<float>("y", {{2, 3}, {2, 1}}); break;
    case 5: t.output_like<float>("y", {{2, 3}, {0, 1}}); break;
    case 6: x(1, 0) = 2; break;
    case 7: static_cast<void>(static_cast<Matrix>(t.upload(x))); break;
    case 8: static_cast<void>(static_cast<RowMajor>(t.upload(x))); break;
    case 9: warpdiff::to_mdspan<3>(x); break;
    case 10: t.tensor<float>("y", {2}, layouts::any.aligned_to(0)); break;
    case 11: t.value<float>("y", FloatRange(-1, 1).least_magnitude(2)); break;
    case 12: warpdiff::tolerance_from(x, std::vector<double>(5), 0); break;
    case 13: x(2, 0) = 0; break;
    case 14: t.expect_equal("x", x, Tensor<float>({3, 2})); break;
    case 15: t.upload(x).slice(1, 2, 2); break;
  }
  t.expect_equal(t.upload(x), x);
}

}  // namespace

WARPDIFF_TARGET(any_layout);
WARPDIFF_TARGET(ignores_input_stride);
WARPDIFF_TARGET(ignores_output_stride);
WARPDIFF_TARGET(stores_past_row);
WARPDIFF_TARGET(stores_before_start);
WARPDIFF_TARGET(stores_to_input);
WARPDIFF_TARGET(reads_past_end);
WARPDIFF_TARGET(shifts_later_rows);
WARPDIFF_TARGET(skips_last_column);
WARPDIFF_TARGET(wrong_for_one_value);
WARPDIFF_TARGET(copies_gaps);
WARPDIFF_TARGET(copies_rows);
WARPDIFF_TARGET(word_atomics);
WARPDIFF_TARGET(every_type_and_rank);
WARPDIFF_TARGET(row_sums);
WARPDIFF_TARGET(row_sums_without_last);
WARPDIFF_TARGET(huge_rows<int>);
WARPDIFF_TARGET(huge_rows<std::size_t>).named("huge_rows_fixed");
WARPDIFF_TARGET(usual_tolerances);
WARPDIFF_TARGET(misuses);
