// Scalars and domains.
#include <cmath>

#include "assertions.hpp"
#include "input/draws.hpp"
#include "input/values/describe.hpp"
#include "input/values/domain.hpp"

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

// Saved inputs spell these as "nan", and any other NaN by its bits.
TEST(Scalars, ASmallFloatsNanIsTheUsualQuietOneWithItsSign) {
  EXPECT_EQ(from_number(Scalar::f16, NAN), 0x7e00U);
  EXPECT_EQ(from_number(Scalar::bf16, -NAN), 0xffc0U);
  EXPECT_EQ(from_number(Scalar::e5m2, NAN), 0x7eU);
  EXPECT_EQ(from_number(Scalar::e4m3, -NAN), 0xffU);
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
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.array<int>("a", 0, 1ULL << 33); }), "limit of 16 GiB"));
  EXPECT_TRUE(
      contains(refusal([](Draws& t) { t.draw(text_of("u", 0, 1 << 25, Scalar::character)); }), "limit of 64 MiB"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.size("n", 5, 7, 4); }), "no size from 5 to 7 that is a multiple of 4"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.size("n", 0, 7, 0); }), "a multiple of 0"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.list(0, 0, text_of("s", 2, 1)); }), "range of sizes: 2 to 1"));
  EXPECT_TRUE(contains(refusal([](Draws& t) { t.list(0, 1 << 21, text_of("s", 0, 1)); }), "2,097,152 rows"));
  const auto too_many_distinct = [](Draws& t) {
    Domain domain = array_of<bool>("flags", 3, 9);
    domain.is_distinct = true;
    t.draw(domain);
  };
  EXPECT_EQ(refusal(too_many_distinct), R"(the draw "flags" needs 3 distinct values, and its range has fewer)");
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

}  // namespace
}  // namespace warpdiff::test
