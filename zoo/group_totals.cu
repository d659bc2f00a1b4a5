// Group-by with a row count and a 128-bit sum per group, both kept in dynamic shared memory.
// fault: the columns are packed on 8-byte boundaries, but the sums need 16.
// kind: misaligned-access
// smallest: one group, no rows
// origin: a group-by that mixed 128-bit decimals with narrower aggregates, cuDF
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kBlock = 128;

using Sum = ulonglong2;  // x is the low half, y the high half

// Where the sums start in shared memory: after the counts.
template <bool kBug>
int sums_offset(int groups) {
  constexpr int kAlignment = kBug ? 8 : alignof(Sum);  // FAULT
  const int count_bytes = groups * sizeof(int);
  return (count_bytes + kAlignment - 1) / kAlignment * kAlignment;
}

__global__ void aggregate(const int* keys, const std::uint64_t* values, int rows, int groups, int sums_at, int* counts,
                          Sum* sums) {
  extern __shared__ __align__(16) unsigned char arena[];
  int* block_counts = reinterpret_cast<int*>(arena);
  Sum* block_sums = reinterpret_cast<Sum*>(arena + sums_at);
  for (int group = threadIdx.x; group < groups; group += kBlock) {
    block_counts[group] = 0;
    block_sums[group] = Sum{0, 0};
  }
  __syncthreads();

  for (int row = threadIdx.x; row < rows; row += kBlock) {
    Sum& sum = block_sums[keys[row]];
    const unsigned long long value = values[row];
    const bool carries = atomicAdd(&sum.x, value) + value < value;
    if (carries) atomicAdd(&sum.y, 1ull);
    atomicAdd(&block_counts[keys[row]], 1);
  }
  __syncthreads();

  for (int group = threadIdx.x; group < groups; group += kBlock) {
    counts[group] = block_counts[group];
    sums[group] = block_sums[group];
  }
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const int groups = t.value<int>("groups", 1, 200);
  const std::vector<int> keys = t.array<int>("keys", {0, 512}, 0, groups - 1);
  const std::vector<std::uint64_t> values = t.array<std::uint64_t>("values", keys.size());
  const int rows = static_cast<int>(keys.size());

  const auto device_keys = t.upload("keys", keys);
  const auto device_values = t.upload("values", values);
  const auto counts = t.output<int>("counts", groups);
  const auto sums = t.output<Sum>("sums", groups);
  const int sums_at = sums_offset<kBug>(groups);
  const std::size_t shared_bytes = sums_at + groups * sizeof(Sum);
  aggregate<<<1, kBlock, shared_bytes>>>(device_keys.data(), device_values.data(), rows, groups, sums_at, counts.data(),
                                         sums.data());

  std::vector<int> expected_counts(groups);
  std::vector<Sum> expected_sums(groups);
  for (int row = 0; row < rows; ++row) {
    Sum& sum = expected_sums[keys[row]];
    sum.x += values[row];
    sum.y += sum.x < values[row];
    ++expected_counts[keys[row]];
  }
  t.expect_equal(counts, expected_counts);
  t.expect_equal(sums, expected_sums);
}

void group_totals_buggy(warpdiff::Case& t) { check<true>(t); }
void group_totals_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(group_totals_buggy);
WARPDIFF_TARGET(group_totals_fixed);
