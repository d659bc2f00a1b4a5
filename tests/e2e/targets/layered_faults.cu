// Faults that stand in front of others, for suppressions.
#include <csignal>

#include <warpdiff/warpdiff.hpp>

namespace {

// Wrong in `first` for every number, and in `second` from 900 up.
__global__ void copy_twice(int number, int* first, int* second) {
  *first = number + 1;
  *second = min(number, 899);
}

void two_mismatches(warpdiff::Case& t) {
  const int number = t.value<int>("number", 0, 1000);
  const auto first = t.output<int>("first", 1);
  const auto second = t.output<int>("second", 1);
  copy_twice<<<1, 1>>>(number, first.data(), second.data());
  t.expect_equal(first, {number});
  const int later = t.value<int>("later", 0, 1000);
  copy_twice<<<1, 1>>>(later, first.data(), second.data());
  t.expect_equal(second, {later});
}

void guarded_crash(warpdiff::Case& t) {
  const int number = t.value<int>("number", 0, 1000);
  const auto out = t.output<int>("out", 2);
  copy_twice<<<1, 1>>>(number, out.data(), out.data() + 1);
  t.expect(number < 500, "small");
  if (number >= 500) std::abort();
}

__global__ void store_far_away(int* out, std::size_t offset) {
  out[offset] = 1;
  *out = 1;
}

// Unguarded on a GPU, every case would ruin the context.
void wild_store(warpdiff::Case& t) {
  const auto out = t.output<int>("out", 1);
  store_far_away<<<1, 1>>>(out.data(), t.value<std::size_t>("distance", 1, 1000) << 32);
  t.expect_equal(out, {1});
}

void crash_before_mismatch(warpdiff::Case& t) {
  const int number = t.value<int>("number", 0, 1000);
  if (number == 0) std::raise(SIGSEGV);
  const auto first = t.output<int>("first", 1);
  const auto second = t.output<int>("second", 1);
  copy_twice<<<1, 1>>>(number, first.data(), second.data());
  t.expect_equal(second, {number});
}

}  // namespace

WARPDIFF_TARGET(two_mismatches);
WARPDIFF_TARGET(guarded_crash);
WARPDIFF_TARGET(wild_store);
WARPDIFF_TARGET(crash_before_mismatch);
