// Two kernels that are wrong for one six-byte text. The host code is the same and has no branch on the text, so only
// device coverage can tell the search that it is getting closer, and only one of the kernels gives any.
#include <warpdiff/warpdiff.hpp>

namespace {

// Volatile, or the compiler would read all the bytes at once and merge the branches.
__global__ void match_by_branches(const volatile char* text, int* matched) {
  *matched = 0;
  if (text[0] != 'l' || text[1] != 'a' || text[2] != 'd' || text[3] != 'd' || text[4] != 'e' || text[5] != 'r') return;
  *matched = 1;
}

__global__ void match_at_once(const volatile char* text, int* matched) {
  const int difference =
      (text[0] ^ 'l') | (text[1] ^ 'a') | (text[2] ^ 'd') | (text[3] ^ 'd') | (text[4] ^ 'e') | (text[5] ^ 'r');
  *matched = difference == 0 ? 1 : 0;
}

template <void (*kMatch)(const volatile char*, int*)>
void expect_no_match(warpdiff::Case& t) {
  const auto text = t.upload("text", t.string("text", 6));
  const auto matched = t.output<int>("matched", 1);
  kMatch<<<1, 1>>>(text.data(), matched.data());
  t.expect_equal(matched, {0});
}

void ladder_with_branches(warpdiff::Case& t) { expect_no_match<match_by_branches>(t); }
void ladder_without_branches(warpdiff::Case& t) { expect_no_match<match_at_once>(t); }

}  // namespace

WARPDIFF_TARGET(ladder_with_branches);
WARPDIFF_TARGET(ladder_without_branches);
