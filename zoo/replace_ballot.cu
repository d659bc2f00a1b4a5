// HANGS, possibly, on real hardware. Find-and-replace on a nullable column; replacements may be null.
// fault: a ballot that names every active lane sits in a branch that only replaced rows take.
// kind: barrier-divergence, hang, mismatch
// smallest: two rows, of which exactly one is valid and has a rule
// origin: a stale ballot mask caught in the review of a null-aware replace kernel, cuDF
#include <warpdiff/warpdiff.hpp>

namespace {

constexpr int kWarp = 32;
constexpr int kBlock = 128;

// Rule i turns pairs[i].x into pairs[i].y, or into null when bit i of `nulls` is set.
struct Rules {
  const int2* pairs;
  int count;
  std::uint32_t nulls;
};

template <bool kBug>
__global__ void replace_values(int* values, std::uint32_t* validity, int count, Rules rules) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const int lane = row % kWarp;
  const unsigned active = __ballot_sync(0xffffffff, row < count);
  if (row >= count) return;

  // Only lane 0 touches the warp's validity word.
  const std::uint32_t was_valid = __shfl_sync(active, lane == 0 ? validity[row / kWarp] : 0, 0);
  bool valid = was_valid >> lane & 1;
  int rule = 0;
  while (rule < rules.count && rules.pairs[rule].x != values[row]) ++rule;

  std::uint32_t nulled = 0;
  if (valid && rule < rules.count) {
    values[row] = rules.pairs[rule].y;
    const bool becomes_null = rules.nulls >> rule & 1;
    if constexpr (kBug)
      nulled = __ballot_sync(active, becomes_null);  // FAULT
    else
      valid = !becomes_null;
  }
  const std::uint32_t word = __ballot_sync(active, valid) & ~nulled;
  if (lane == 0) validity[row / kWarp] = word;
}

template <bool kBug>
void check(warpdiff::Case& t) {
  const std::vector<int> values = t.array<int>("values", {1, 512});
  const int count = static_cast<int>(values.size());
  const std::vector<std::uint32_t> validity = t.array<std::uint32_t>("validity", (count + kWarp - 1) / kWarp);
  const std::vector<int2> pairs = t.array<int2>("rules", {1, 8});
  const std::uint32_t nulls = t.value<std::uint8_t>("null_rules");

  const auto device_values = t.upload("values", values);
  const auto device_validity = t.upload("validity", validity);
  const Rules rules{t.upload("rules", pairs).data(), static_cast<int>(pairs.size()), nulls};
  const int blocks = (count + kBlock - 1) / kBlock;
  replace_values<kBug><<<blocks, kBlock>>>(device_values.data(), device_validity.data(), count, rules);

  std::vector<int> expected_values = values;
  std::vector<std::uint32_t> expected_validity(validity.size());
  for (int row = 0; row < count; ++row) {
    bool valid = validity[row / kWarp] >> row % kWarp & 1;
    const auto rule = std::find_if(pairs.begin(), pairs.end(), [&](int2 pair) { return pair.x == values[row]; });
    if (valid && rule != pairs.end()) {
      expected_values[row] = rule->y;
      valid = !(nulls >> (rule - pairs.begin()) & 1);
    }
    expected_validity[row / kWarp] |= std::uint32_t{valid} << row % kWarp;
  }
  t.expect_equal(device_values, expected_values);
  t.expect_equal(device_validity, expected_validity);
}

void replace_ballot_buggy(warpdiff::Case& t) { check<true>(t); }
void replace_ballot_fixed(warpdiff::Case& t) { check<false>(t); }

}  // namespace

WARPDIFF_TARGET(replace_ballot_buggy);
WARPDIFF_TARGET(replace_ballot_fixed);
