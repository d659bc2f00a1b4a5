// Scalars, domains and mutation.
#include <cmath>
#include <set>

#include "input/describe.hpp"
#include "input/domain.hpp"
#include "input/draws.hpp"
#include "input/file_format.hpp"
#include "input/mutant_source.hpp"

namespace warpdiff::test {
namespace {

using namespace input;

TEST(Scalars, SmallFloatsHaveTheirPublishedValues) {
  EXPECT_EQ(to_number(Scalar::f16, 0x7bff), 65504);
  EXPECT_EQ(to_number(Scalar::f16, 0x8001), -0x1p-24);
  EXPECT_EQ(to_number(Scalar::f16, 0x7c00), INFINITY);
  EXPECT_EQ(to_number(Scalar::e4m3, 0x7e), 448);
  EXPECT_EQ(to_number(Scalar::e4m3, 0x01), 0x1p-9);
  EXPECT_TRUE(std::isnan(to_number(Scalar::e4m3, 0x7f)));
  EXPECT_EQ(to_number(Scalar::e5m2, 0x7b), 57344);
  for (std::uint32_t bits = 0; bits <= 0x7f80; ++bits) {
    ASSERT_EQ(to_number(Scalar::bf16, bits), std::bit_cast<float>(bits << 16));
  }
}

TEST(Scalars, EverySmallFloatRoundTripsInOrderAndTiesGoToEven) {
  for (const Scalar scalar : {Scalar::f16, Scalar::bf16, Scalar::e4m3, Scalar::e5m2}) {
    for (std::uint64_t position = 0; position < low_bits(width_of(scalar)); ++position) {
      const Bits bits = from_ordinal(scalar, position);
      const Bits next = from_ordinal(scalar, position + 1);
      const Number number = to_number(scalar, bits);
      const Number above = to_number(scalar, next);
      ASSERT_EQ(ordinal(scalar, bits), position);
      if (std::isnan(number)) continue;
      ASSERT_EQ(from_number(scalar, number), bits);
      if (!std::isfinite(number) || !std::isfinite(above) || bits == sign_bit(scalar)) continue;
      ASSERT_LT(number, above);
      ASSERT_EQ(from_number(scalar, (number + above) / 2), bits % 2 == 0 ? bits : next);
    }
  }
}

TEST(Scalars, NumbersThatDoNotFitSaturate) {
  EXPECT_EQ(from_number(Scalar::i8, -1000), 0x80U);
  EXPECT_EQ(from_number(Scalar::u32, -1), 0U);
  EXPECT_EQ(from_number(Scalar::u64, 1e30), UINT64_MAX);
  EXPECT_EQ(from_number(Scalar::i64, INFINITY), Bits{INT64_MAX});
  EXPECT_EQ(from_number(Scalar::i32, NAN), 0U);
  EXPECT_EQ(from_number(Scalar::boolean, 7), 1U);
  EXPECT_EQ(from_number(Scalar::f16, 65520), 0x7c00U);
  EXPECT_EQ(from_number(Scalar::e4m3, 1e9), 0x7eU);
}

Input simplest(const Target& target) {
  const Input nothing;
  StoredSource source(nothing);
  return record(source, target);
}

TEST(Domains, AnImpossibleDrawIsRefusedByName) {
  const auto refusal = [](const Target& target) { return error_of([&] { simplest(target); }); };
  EXPECT_EQ(refusal([](Draws& t) { t.value<int>("n", {1, -1}); }), R"(the draw "n" has an impossible range: 1 to -1)");
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.value<float>("x", {0, NAN}); }), "impossible range: 0 to nan"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.value<Pair>("p", {{0, 5}, {9, 4}}); }), "impossible range: 5 to 4"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.string("s", 0, SIZE_MAX); }), "range of sizes: 0 to -1"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.array<int>("a", 0, 1 << 25); }), "limit of 64 MiB"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.pick("p", {}); }), "no options"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.value<int>("a#2"); }), "needs another name"));
}

TEST(Describing, RunsAreCountedAndLongValuesCutShort) {
  Input input = simplest([](Draws& t) {
    t.array<Pair>("pairs", 1025, 1025, {{0, -9}, {0, -1}});
    t.string("text", 100, 100);
  });
  input.values[0].set_component(0, 7);
  EXPECT_EQ(describe_value(input.values[0], 8), "[(7, -1), (0, -1) x 1024], 1,025 elements");
  EXPECT_EQ(describe_value(input.values[0], 1), "[(7, -1), ...], 1,025 elements");
  EXPECT_EQ(describe_value(input.values[1], 1), R"("aaaa"..., 100 bytes)");
}

// Each is a mutant of the one before.
std::vector<Input> lineage(const Target& target, std::uint64_t first_seed, std::size_t count) {
  std::vector<Input> inputs;
  for (Input parent; inputs.size() < count; parent = inputs.back()) {
    MutantSource source(parent, first_seed + inputs.size());
    inputs.push_back(record(source, target));
  }
  return inputs;
}

TEST(Mutation, StaysInsideEveryKindOfDomain) {
  for (const Input& mutant : lineage(draw_everything, 0, 20'000)) {
    StoredSource source(mutant);
    ASSERT_EQ(encode(record(source, draw_everything)), encode(mutant));
    ASSERT_FALSE(source.adapted());
    for (const Pair pair : elements_of<Pair>(mutant.values[1])) {
      ASSERT_TRUE(pair.x >= -5 && pair.x <= -1 && pair.y >= 100 && pair.y <= 200);
    }
    for (const float number : elements_of<float>(mutant.values[7])) ASSERT_TRUE(number >= -0.5F && number <= 1e30F);
  }
}

TEST(Mutation, IsDecidedByItsSeed) {
  const auto last = [](std::uint64_t seed) { return encode(lineage(draw_everything, seed, 100).back()); };
  EXPECT_EQ(last(1), last(1));
  EXPECT_NE(last(1), last(1000));
}

TEST(Mutation, ReachesBoundarySizesExtremeIntegersAndSpecialFloats) {
  std::set<std::size_t> sizes;
  std::set<int> integers;
  std::set<std::uint32_t> floats;
  const auto target = [&](Draws& t) {
    sizes.insert(t.string("text", 0, 1000).size());
    integers.insert(t.value<int>("integer"));
    floats.insert(std::bit_cast<std::uint32_t>(t.value<float>("float")));
  };
  lineage(target, 0, 20'000);
  for (const std::size_t size : {0, 1, 31, 32, 33, 255, 257, 1000}) EXPECT_TRUE(sizes.contains(size)) << size;
  for (const int integer : {INT32_MIN, -1, 0, 65536, INT32_MAX}) EXPECT_TRUE(integers.contains(integer)) << integer;
  for (const std::uint32_t bits : {0x80000000U, 1U, 0x7f7fffffU, 0xff800000U, 0x7fc00000U}) {
    EXPECT_TRUE(floats.contains(bits)) << bits;
  }
}

}  // namespace
}  // namespace warpdiff::test
