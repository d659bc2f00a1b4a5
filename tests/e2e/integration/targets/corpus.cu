// Targets whose coverage and findings follow plainly from their inputs.
#include <warpdiff/warpdiff.hpp>

namespace {

// Volatile, so that each stays a branch.
__global__ void mark(volatile int* out, int bits) {
  if ((bits & 1) != 0) {
    while (out[0] < 1) out[0] = out[0] + 1;
  }
  if ((bits & 2) != 0) {
    while (out[1] < 1) out[1] = out[1] + 1;
  }
}

void run_mark(warpdiff::Case& t, int bits) { mark<<<1, 1>>>(t.upload("out", std::vector<int>(2)).data(), bits); }

// `bits` chooses the coverage, and fails if it is 4. `salt` only makes inputs differ.
void branches(warpdiff::Case& t) {
  const int bits = t.value<int>("bits", 0, 5);
  t.value<int>("salt");
  t.assume(bits != 5);
  run_mark(t, bits);
  t.expect(bits != 4, "bits");
}

// Puts the input into the finding's message.
void echoes(warpdiff::Case& t) {
  const std::string text = t.string("text", {0, 200});
  run_mark(t, 0);
  t.expect(text.empty(), text);
}

}  // namespace

WARPDIFF_TARGET(branches);
WARPDIFF_TARGET(echoes);
