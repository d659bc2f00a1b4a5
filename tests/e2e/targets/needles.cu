// Kernels that are wrong for one value in billions, which only the operands of comparisons lead to.
#include <warpdiff/warpdiff.hpp>

namespace {

__global__ void match_bytes(const std::uint8_t* text, int* matched) {
  *matched = (text[2] == 'R') & (text[3] == 'I') & (text[4] == 'F') & (text[5] == 'F');
}

__global__ void match_word(const std::uint8_t* text, int* matched) {
  *matched = (text[4] << 24 | text[5] << 16 | text[6] << 8 | text[7]) == 0x1badcafe;
}

__global__ void match_nothing(const std::uint8_t* /*text*/, int* matched) { *matched = 0; }

template <void (*kMatch)(const std::uint8_t*, int*), bool kHostMatches = false>
void match_text(warpdiff::Case& t) {
  const std::vector<std::uint8_t> text = t.bytes("text", 8);
  const auto matched = t.output<int>("matched", 1);
  kMatch<<<1, 1>>>(t.upload("text", text).data(), matched.data());
  std::uint64_t word = 0;
  std::memcpy(&word, text.data(), sizeof word);
  t.expect_equal(matched, kHostMatches && word == 0x0807'0605'0403'0201 ? 1 : 0);
}

__global__ void find_key(const std::uint64_t* keys, std::uint64_t wanted, int* matched) {
  if (wanted > 1000 && keys[threadIdx.x] == wanted + 0x1234'5678'9abc) *matched = 1;
}

void needle_in_other_draw(warpdiff::Case& t) {
  const auto keys = t.upload("keys", t.array<std::uint64_t>("keys", {1, 32}));
  const auto matched = t.output<int>("matched", 1, 0);
  find_key<<<1, keys.size()>>>(keys.data(), t.value<std::uint64_t>("wanted"), matched.data());
  t.expect_equal(matched, 0);
}

}  // namespace

WARPDIFF_TARGET(match_text<match_bytes>).named("needle_in_bytes");
WARPDIFF_TARGET(match_text<match_word>).named("needle_in_word");
WARPDIFF_TARGET(match_text<match_nothing, true>).named("needle_on_host");
WARPDIFF_TARGET(needle_in_other_draw);
