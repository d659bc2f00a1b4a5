// Three spellings of "both halves of an int2 are zero", each clearing one field of an int3.
// fault: a model of a CUDA 2.3 x64 miscompile, in which the first spelling ignores y. Today's nvcc gets it right.
// kind: mismatch
// smallest: one pair, x = 0 and y nonzero
// origin: a CUDA forum question about a condition that was always true on 64-bit builds
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kBlock = 128;

template <bool kBug>
__global__ void mark_zero_pairs(const int2* pairs, int count, int3* marks) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  marks[i] = make_int3(1, 2, 3);
  const int2 copy = make_int2(pairs[i].x, pairs[i].y);
  if (copy.x == 0 && (kBug || copy.y == 0)) marks[i].x = 0;  // FAULT
  if (copy.x == 0) {
    if (copy.y == 0) marks[i].y = 0;
  }
  if (pairs[i].x == 0 && pairs[i].y == 0) marks[i].z = 0;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const auto pairs = t.array<int2>("pairs", {1, 1024});
  const int count = static_cast<int>(pairs.size());

  const auto device_pairs = t.upload("pairs", pairs);
  const auto marks = t.output<int3>("marks", count);
  mark_zero_pairs<kBug><<<(count + kBlock - 1) / kBlock, kBlock>>>(device_pairs.data(), count, marks.data());

  std::vector<int3> expected;
  for (const int2 pair : pairs) expected.push_back((pair.x | pair.y) == 0 ? int3{0, 0, 0} : int3{1, 2, 3});
  t.expect_equal(marks, expected);
}

void pair_zero_buggy(warpdiff::Case& t) { check<true>(t); }
void pair_zero_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(pair_zero_buggy);
WARPDIFF_TARGET(pair_zero_fixed);
