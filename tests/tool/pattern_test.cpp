#include "tool/triage/pattern.hpp"

#include <gtest/gtest.h>

#include "support/random.hpp"

namespace warpdiff::diagnosis {
namespace {

template <class IsWrong>
std::string pattern_of(std::uint64_t count, IsWrong is_wrong) {
  constexpr std::array<std::uint64_t, 1> kBlockSizes{128};
  std::vector<std::uint64_t> wrong;
  for (std::uint64_t index = 0; index < count; ++index) {
    if (is_wrong(index)) wrong.push_back(index);
  }
  return describe_pattern(wrong, count, kBlockSizes);
}

TEST(Pattern, ARunIsNamedByItsEndsAndItsBlocks) {
  EXPECT_EQ(pattern_of(50, [](auto) { return true; }), "every element");
  EXPECT_EQ(pattern_of(1000, [](auto i) { return i >= 256; }), "from index 256 on: all but the first 2 blocks of 128");
  EXPECT_EQ(pattern_of(1000, [](auto i) { return i >= 300; }), "from index 300 on");
  EXPECT_EQ(pattern_of(300, [](auto i) { return i >= 256; }),
            "the last partial block, from index 256 on (a block has 128 threads)");
  EXPECT_EQ(pattern_of(300, [](auto i) { return i == 299; }), "only the last element, index 299");
  EXPECT_EQ(pattern_of(300, [](auto i) { return i == 0; }), "only the first element");
  EXPECT_EQ(pattern_of(300, [](auto i) { return i < 32; }), "the first 32 elements");
  EXPECT_EQ(pattern_of(300, [](auto i) { return i >= 10 && i < 20; }), "from index 10 to 19");
  EXPECT_EQ(pattern_of(1000, [](auto i) { return i >= 300 && i != 555; }), "from index 300 on, with a few exceptions");
}

TEST(Pattern, APeriodIsTheShortestThatFits) {
  EXPECT_EQ(pattern_of(64, [](auto i) { return i % 4 != 0; }), "three of every four: where index % 4 is 1, 2, 3");
  EXPECT_EQ(pattern_of(1000, [](auto i) { return i % 32 == 31; }), "one of every 32: where index % 32 is 31");
  EXPECT_EQ(pattern_of(1000, [](auto i) { return i % 32 != 0; }), "31 of every 32: where index % 32 is 1 to 31");
}

TEST(Pattern, ChanceIsNone) {
  Random random(1);
  for (int round = 0; round < 200; ++round)
    EXPECT_EQ(pattern_of(200, [&](auto) { return random.next() % 3 == 0; }), "");
}

}  // namespace
}  // namespace warpdiff::diagnosis
