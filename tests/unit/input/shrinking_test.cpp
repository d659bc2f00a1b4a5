// From whichever failing input the search happens to find, shrinking must end at the one simplest.
#include <algorithm>
#include <cmath>

#include "input/describe.hpp"
#include "input/draws.hpp"
#include "input/file_format.hpp"
#include "input/mutant_source.hpp"
#include "input/shrinker.hpp"

namespace warpdiff::test {
namespace {

using namespace input;
using Fails = std::function<bool(Draws&)>;

constexpr double kNoTimeLimit = INFINITY;

Trial run(Source& source, const Fails& fails) {
  Trial trial;
  trial.record = record(source, [&](Draws& t) { trial.reproduces = fails(t); });
  return trial;
}

Input find_failure(const Fails& fails, std::uint64_t seed) {
  Trial trial;
  for (Random random(seed); !trial.reproduces;) {
    MutantSource source(trial.record, random.next());
    trial = run(source, fails);
  }
  return trial.record;
}

std::string describe(const Input& input) {
  std::string text;
  for (const Value& value : input.values) text += (text.empty() ? "" : "; ") + describe_value(value, 16);
  return input.poison == kDefaultPoison && input.schedule == 0 ? text : text + "; settings";
}

void expect_shrinks_to(std::string_view expected, std::size_t most_trials, const Fails& fails) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Input start = find_failure(fails, seed);
    std::size_t trials = 0;
    const auto replay = [&](const Input& candidate) {
      ++trials;
      const Input saved = decode(encode(candidate));
      StoredSource source(saved);
      return run(source, fails);
    };
    Shrinker shrinker(start, replay, kNoTimeLimit);
    ASSERT_TRUE(shrinker.shrink());
    ASSERT_EQ(describe(shrinker.best()), expected) << "from " << describe(start);
    ASSERT_LE(trials, most_trials) << "from " << describe(start);
  }
}

TEST(Shrinking, AStringAndTheWindowThatDependsOnIt) {
  expect_shrinks_to(R"("aaaaa"; 4)", 100, [](Draws& t) {
    const std::size_t size = t.string("text", 1, 1024).size();
    const auto window = t.value<std::size_t>("window", {1, size});
    return window >= 4 && size > window;
  });
}

TEST(Shrinking, AnOffsetFollowsTheLetterThatItPointsAt) {
  expect_shrinks_to(R"("\x0a"; 0)", 300, [](Draws& t) {
    const std::string text = t.string("text", 1, 1024);
    return text[t.value<std::size_t>("offset", {0, text.size() - 1})] == '\n';
  });
}

TEST(Shrinking, ACountThatMustExceedABlock) {
  expect_shrinks_to("257; [0 x 2056], 2,056 bytes", 200, [](Draws& t) {
    const auto count = t.value<std::size_t>("count", {1, 2048});
    t.array<std::uint8_t>("records", 8 * count, 8 * count);
    return count > 256;
  });
}

TEST(Shrinking, ARecordPastTheFirstBlockThatMustDifferFromZero) {
  expect_shrinks_to("257; [0 x 2053, 1, 0, 0], 2,056 bytes", 1000, [](Draws& t) {
    const auto count = t.value<std::size_t>("count", {1, 2048});
    const auto records = t.array<std::uint8_t>("records", 8 * count, 8 * count);
    for (std::size_t row = 256; row < count; ++row) {
      if (records[8 * row + 5] != 0) return true;
    }
    return false;
  });
}

TEST(Shrinking, ACountedArrayKeepsOnlyTheRowThatMatters) {
  expect_shrinks_to("1; [(0, -1)]", 200, [](Draws& t) {
    const auto count = t.value<std::size_t>("count", {1, 1024});
    const auto pairs = t.array<Pair>("pairs", count, count);
    return std::any_of(pairs.begin(), pairs.end(), [](Pair pair) { return pair.x == 0 && pair.y < 0; });
  });
}

TEST(Shrinking, ParallelArraysLoseTheirRowsTogether) {
  expect_shrinks_to("[1000]; [-1]", 300, [](Draws& t) {
    const auto keys = t.array<int>("keys", 0, 500);
    const auto values = t.array<int>("values", keys.size(), keys.size());
    return !std::equal(keys.begin(), keys.end(), values.begin(), [](int a, int b) { return a < 1000 || b >= 0; });
  });
}

TEST(Shrinking, ATieIsLoweredAsOne) {
  expect_shrinks_to("[10, 10]", 400, [](Draws& t) {
    auto keys = t.array<int>("keys", 0, 300);
    std::sort(keys.begin(), keys.end());
    return std::adjacent_find(keys.begin(), keys.end(), [](int a, int b) { return a == b && a >= 10; }) != keys.end();
  });
}

TEST(Shrinking, FloatsBecomeWholeThenFiniteThenPositive) {
  expect_shrinks_to("101", 200, [](Draws& t) { return std::fabs(t.value<float>("x")) > 100.25F; });
  expect_shrinks_to("-1", 200, [](Draws& t) { return t.value<double>("x") < 0; });
  expect_shrinks_to("0.25", 200, [](Draws& t) { return std::fabs(t.value<float>("x", {0, 1}) - 0.3F) < 0.1F; });
  expect_shrinks_to("[inf]", 200, [](Draws& t) {
    const auto numbers = t.array<float>("x", 0, 100);
    return !std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
  });
  expect_shrinks_to("nan", 200, [](Draws& t) { return std::isnan(t.value<double>("x")); });
  expect_shrinks_to("-0", 200, [](Draws& t) { return 1 / t.value<float>("x", {-1, 1}) == -INFINITY; });
}

TEST(Shrinking, PicksTakeTheFirstOptionThatFails) {
  expect_shrinks_to("256; option 1", 30, [](Draws& t) {
    const int block = t.pick("block", {32, 256, 64, 128});
    return t.pick_position("kernel", 4) % 2 == 1 && block > 64;
  });
}

TEST(Shrinking, RangesThatExcludeZeroEndAtTheirNearestBound) {
  expect_shrinks_to("-3; [7 x 99, 50], 100 elements", 500, [](Draws& t) {
    t.value<int>("negative", {-1000, -3});
    const auto values = t.array<int>("values", 0, 500, {7, 99});
    return values.size() >= 100 && *std::max_element(values.begin(), values.end()) >= 50;
  });
}

TEST(Shrinking, LettersGoDownTheirAlphabet) {
  expect_shrinks_to(R"("AAG")", 100,
                    [](Draws& t) { return t.string("bases", 3, 99, "TGCA").find_first_of("GT") != std::string::npos; });
}

TEST(Shrinking, AnIntegerThatMustStayHugeIsNoCount) {
  expect_shrinks_to("9223372036854775813; [0]", 600, [](Draws& t) {
    const auto seed = t.value<std::uint64_t>("seed");
    t.array<int>("values", 1, 9);
    return seed >= (1ULL << 63) + 5;
  });
}

TEST(Shrinking, ASizeThatFailsOnlyNowAndThenStillReachesItsLeast) {
  expect_shrinks_to("[0 x 33], 33 elements", 300, [](Draws& t) {
    const std::size_t size = t.array<int>("values", 1, 4096).size();
    return size > 32 && size % 32 == 1;
  });
}

TEST(Shrinking, RunningOutOfTimeKeepsTheFailingInput) {
  const Input start = find_failure([](Draws& t) { return t.value<int>("x") > 5; }, 0);
  Shrinker shrinker(
      start,
      [](const Input& candidate) {
        return Trial{candidate, true};
      },
      -1);
  EXPECT_FALSE(shrinker.shrink());
  EXPECT_EQ(encode(shrinker.best()), encode(start));
}

}  // namespace
}  // namespace warpdiff::test
