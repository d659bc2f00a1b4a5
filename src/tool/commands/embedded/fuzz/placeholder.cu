// Draws inputs, runs the kernel, and compares its result with the oracle's.
#include <warpdiff/warpdiff.hpp>

#include "../kernels/placeholder.cuh"
#include "../oracles/placeholder.hpp"

namespace {

void check_placeholder(warpdiff::Case& t) {
  const std::vector<int> values = t.array<int>("values", {0, 2000}, -1000, 1000);
  const int factor = t.value<int>("factor", -100, 100);

  const auto device_values = t.upload("values", values);
  const auto results = t.output<int>("results", values.size());
  launch_placeholder(device_values.data(), static_cast<int>(values.size()), factor, results.data());

  t.expect_equal(results, expected_placeholder(values, factor));
}

}  // namespace

WARPDIFF_TARGET(check_placeholder).named("placeholder");
