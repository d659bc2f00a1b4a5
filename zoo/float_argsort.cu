// Stable argsort of floats, NaN last, by radix-sorting their bit patterns with CUB.
// fault: -0.0 and +0.0 are equal but get different radix keys, so their input order is lost.
// kind: mismatch
// smallest: values {+0.0, -0.0}
// origin: radix sort was not stable across the two zeros, CUB
#include <cub/device/device_radix_sort.cuh>

#include <numeric>

#include <warpdiff/warpdiff.hpp>

namespace {

constexpr std::uint32_t kSignBit = 0x80000000;
constexpr int kBlock = 128;

// An unsigned key that sorts the way the float does.
template <bool kBug>
__device__ std::uint32_t radix_key(float value) {
  if (isnan(value)) return 0xffffffff;
  std::uint32_t bits;
  if constexpr (kBug)
    bits = __float_as_uint(value);  // FAULT
  else
    bits = value == 0.0f ? 0 : __float_as_uint(value);
  return bits & kSignBit ? ~bits : bits | kSignBit;
}

template <bool kBug>
__global__ void make_keys(const float* values, int count, std::uint32_t* keys, int* rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= count) return;
  keys[row] = radix_key<kBug>(values[row]);
  rows[row] = row;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const std::vector<float> values = t.array<float>("values", {1, 512});
  const int count = static_cast<int>(values.size());

  const auto device_values = t.upload("values", values);
  const auto keys = t.output<std::uint32_t>("keys", count);
  const auto rows = t.output<int>("rows", count);
  const auto sorted_keys = t.output<std::uint32_t>("sorted_keys", count);
  const auto order = t.output<int>("order", count);
  make_keys<kBug><<<(count + kBlock - 1) / kBlock, kBlock>>>(device_values.data(), count, keys.data(), rows.data());

  std::size_t scratch_bytes = 0;
  const auto sort = [&](void* scratch) {
    return cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, keys.data(), sorted_keys.data(), rows.data(),
                                           order.data(), count);
  };
  t.expect(sort(nullptr) == cudaSuccess, "scratch size query");
  t.expect(sort(t.output<std::uint8_t>("scratch", scratch_bytes).data()) == cudaSuccess, "radix sort");

  std::vector<int> expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  std::stable_sort(expected.begin(), expected.end(), [&](int a, int b) {
    return values[a] < values[b] || (!std::isnan(values[a]) && std::isnan(values[b]));
  });
  t.expect_equal(order, expected);
}

void float_argsort_buggy(warpdiff::Case& t) { check<true>(t); }
void float_argsort_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(float_argsort_buggy);
WARPDIFF_TARGET(float_argsort_fixed);
