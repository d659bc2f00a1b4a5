// A 4-bit tag and a 32-bit word from each 8-byte record.
// fault: records are indexed by thread alone, a barrier sits under the bounds test, the stores sit outside it.
// kind: out-of-bounds, mismatch
// smallest: 1 record (stores past the end); 257 records (wrong values)
// origin: a CUDA forum question, "bitwise operations give erratic results"
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kBlock = 256;

template <bool kBug>
__global__ void unpack_records(const std::uint8_t* records, int count, std::uint32_t* words, std::uint8_t* tags) {
  __shared__ std::uint32_t staged_words[kBlock];
  __shared__ std::uint8_t staged_tags[kBlock];
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) {
    const std::uint8_t* r = records + 8 * (kBug ? threadIdx.x : index);  // FAULT
    staged_tags[threadIdx.x] = (r[3] >> 3 & 8) | (r[7] >> 4 & 4) | (r[5] & 3);
    staged_words[threadIdx.x] = std::uint32_t{r[5]} << 24 | r[4] << 16 | r[1] << 8 | r[0];
    if constexpr (kBug) __syncthreads();  // FAULT
  }
  if (kBug || index < count) {  // FAULT
    words[index] = staged_words[threadIdx.x];
    tags[index] = staged_tags[threadIdx.x];
  }
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const int count = t.value<int>("count", 1, 1024);
  const auto records = t.bytes("records", 8 * count);

  const auto device_records = t.upload("records", records);
  const auto words = t.output<std::uint32_t>("words", count);
  const auto tags = t.output<std::uint8_t>("tags", count);
  unpack_records<kBug>
      <<<(count + kBlock - 1) / kBlock, kBlock>>>(device_records.data(), count, words.data(), tags.data());

  std::vector<std::uint32_t> expected_words(count);
  std::vector<std::uint8_t> expected_tags(count);
  for (int i = 0; i < count; ++i) {
    const std::uint8_t* r = &records[8 * i];
    for (const int at : {5, 4, 1, 0}) expected_words[i] = expected_words[i] << 8 | r[at];
    expected_tags[i] = (r[3] & 0x40 ? 8 : 0) | (r[7] & 0x40 ? 4 : 0) | r[5] % 4;
  }
  t.expect_equal(words, expected_words);
  t.expect_equal(tags, expected_tags);
}

void tag_word_buggy(warpdiff::Case& t) { check<true>(t); }
void tag_word_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(tag_word_buggy);
WARPDIFF_TARGET(tag_word_fixed);
