// Scatters doubles into slots, keeping the minimum (or any NaN), with a compare-and-swap loop.
// fault: the loop tests for success by comparing doubles, and a slot holding NaN never equals itself.
// kind: hang
// smallest: 1 slot holding NaN, 1 update
// origin: generic floating-point atomics spun for ever on NaN, CUDA.jl and cuDF
#include <warpdiff/warpdiff.hpp>

namespace {

template <bool kBug>
__device__ bool unchanged(unsigned long long before, unsigned long long assumed) {
  if constexpr (kBug)
    return __longlong_as_double(before) == __longlong_as_double(assumed);  // FAULT
  else
    return before == assumed;
}

template <bool kBug>
__device__ void atomic_min(double* slot, double value) {
  auto* bits = reinterpret_cast<unsigned long long*>(slot);
  unsigned long long before = atomicOr(bits, 0), assumed;
  do {
    assumed = before;
    const double held = __longlong_as_double(assumed);
    const bool replace = !isnan(held) && (isnan(value) || value < held);
    before = atomicCAS(bits, assumed, replace ? __double_as_longlong(value) : assumed);
  } while (!unchanged<kBug>(before, assumed));
}

template <bool kBug>
__global__ void scatter(const double* updates, const int* indices, int count, double* slots) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) atomic_min<kBug>(&slots[indices[i]], updates[i]);
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const auto initial = t.array<double>("initial", {1, 32});
  const auto updates = t.array<double>("updates", {0, 64});
  const int count = static_cast<int>(updates.size());
  const auto indices = t.array<int>("indices", count, 0, static_cast<int>(initial.size()) - 1);

  const auto device_updates = t.upload("updates", updates);
  const auto device_indices = t.upload("indices", indices);
  const auto slots = t.upload("slots", initial);
  scatter<kBug><<<1, 64>>>(device_updates.data(), device_indices.data(), count, slots.data());

  std::vector<double> expected = initial;
  for (int i = 0; i < count; ++i) {
    double& slot = expected[indices[i]];
    slot = std::isunordered(slot, updates[i]) ? NAN : std::min(slot, updates[i]);
  }
  t.expect_equal(slots, expected);
}

void scatter_min_buggy(warpdiff::Case& t) { check<true>(t); }
void scatter_min_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(scatter_min_buggy);
WARPDIFF_TARGET(scatter_min_fixed);
