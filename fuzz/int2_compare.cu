#include <warpdiff/warpdiff.hpp>

#include "kernels/int2_compare.cuh"
#include "kernels/int2_compare_faulty.cuh"
#include "oracles/int2_compare.hpp"

namespace {

void check(warpdiff::Case& t, decltype(mark_zero_pairs)& launch, decltype(oracle::mark_zero_pairs)& expected) {
  const auto pairs = t.array<int2>("pairs", {1, 1024});

  const auto device_pairs = t.upload("pairs", pairs);
  const auto results = t.output<int3>("results", pairs.size());
  launch(device_pairs.data(), static_cast<int>(pairs.size()), results.data());

  t.expect_equal(results, expected(pairs));
}

void int2_compare(warpdiff::Case& t) { check(t, mark_zero_pairs, oracle::mark_zero_pairs); }
void int2_compare_reported(warpdiff::Case& t) {
  check(t, faulty::mark_zero_pairs_reported, oracle::mark_zero_pairs_in_x);
}
void int2_compare_modelled(warpdiff::Case& t) { check(t, faulty::mark_zero_pairs_modelled, oracle::mark_zero_pairs); }

}  // namespace

WARPDIFF_TARGET(int2_compare);
WARPDIFF_TARGET(int2_compare_reported);
WARPDIFF_TARGET(int2_compare_modelled);
