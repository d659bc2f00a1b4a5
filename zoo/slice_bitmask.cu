// Copies bits [begin, end) of a null mask to a new mask that starts at bit 0.
// fault: the exclusive end decides whether the next word is needed, so a slice that stops at the
//        very end of the mask reads one word past it. The stray bits are masked off afterwards.
// kind: out-of-bounds
// smallest: a mask of one word, begin 0, end 32
// origin: a sanitizer report in the helper that reads a mask at a bit offset, cuDF
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kWordBits = 32;
constexpr int kBlock = 64;

template <bool kBug>
__global__ void copy_bits(const std::uint32_t* mask, int begin, int end, std::uint32_t* slice) {
  const int word = blockIdx.x * blockDim.x + threadIdx.x;
  const int first = begin + word * kWordBits;
  if (first >= end) return;

  int last_source;
  if constexpr (kBug)
    last_source = end / kWordBits;  // FAULT
  else
    last_source = (end - 1) / kWordBits;

  const int source = first / kWordBits;
  const std::uint32_t next = source < last_source ? mask[source + 1] : 0;
  const std::uint32_t bits = __funnelshift_r(mask[source], next, first % kWordBits);
  const int wanted = end - first;
  slice[word] = wanted < kWordBits ? bits & ((1u << wanted) - 1) : bits;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const std::vector<std::uint32_t> mask = t.array<std::uint32_t>("mask", {1, 256});
  const int bits = static_cast<int>(mask.size()) * kWordBits;
  const int begin = t.value<int>("begin", 0, bits - 1);
  const int end = t.value<int>("end", begin + 1, bits);
  const int words = (end - begin + kWordBits - 1) / kWordBits;

  const auto device_mask = t.upload("mask", mask);
  const auto slice = t.output<std::uint32_t>("slice", words);
  copy_bits<kBug><<<(words + kBlock - 1) / kBlock, kBlock>>>(device_mask.data(), begin, end, slice.data());

  std::vector<std::uint32_t> expected(words);
  for (int from = begin, to = 0; from < end; ++from, ++to) {
    expected[to / kWordBits] |= (mask[from / kWordBits] >> from % kWordBits & 1) << to % kWordBits;
  }
  t.expect_equal(slice, expected);
}

void slice_bitmask_buggy(warpdiff::Case& t) { check<true>(t); }
void slice_bitmask_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(slice_bitmask_buggy);
WARPDIFF_TARGET(slice_bitmask_fixed);
