#include <warpdiff/warpdiff.hpp>

#include "clamp.hpp"

void clamp(warpdiff::Case& t) {
  auto values = t.array<int>("values", {1, 300});
  const int limit = t.value<int>("limit");
  const auto results = t.output<int>("results", values.size());
  clamp_all(t.upload("values", values).data(), static_cast<int>(values.size()), limit, results.data());
  for (int& value : values) value = std::min(value, limit);
  t.expect_equal(results, values);
}
WARPDIFF_TARGET(clamp);
