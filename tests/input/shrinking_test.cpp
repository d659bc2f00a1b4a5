// From whichever failing input the search happens to find, shrinking must end at the one simplest.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "assertions.hpp"
#include "input/draws.hpp"
#include "input/format/file_format.hpp"
#include "input/mutate/mutant_source.hpp"
#include "input/shrink/shrinker.hpp"
#include "input/values/describe.hpp"

namespace warpdiff::test {
namespace {

using namespace input;
using Fails = std::function<bool(Draws&)>;

constexpr double kNoTimeLimit = INFINITY;

ShrinkAttempt run(Source& source, const Fails& fails) {
  ShrinkAttempt trial;
  trial.record = record(source, [&](Draws& t) { trial.reproduces = fails(t); });
  return trial;
}

// Every candidate must survive a file, since some trials run in another process.
ShrinkAttempt replay_file(const Input& candidate, const Fails& fails) {
  const Input saved = decode(encode(candidate));
  StoredSource source(saved);
  return run(source, fails);
}

Input find_failure(const Fails& fails, std::uint64_t seed) {
  ShrinkAttempt trial;
  for (Random random(seed); !trial.reproduces;) {
    MutantSource source(trial.record, random.next());
    trial = run(source, fails);
  }
  return trial.record;
}

void expect_shrinks_to(std::string_view expected, std::size_t most_trials, const Fails& fails,
                       std::uint64_t seeds = 40) {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const Input start = find_failure(fails, seed);
    std::size_t trials = 0;
    const auto replay = [&](const Input& candidate) {
      ++trials;
      return replay_file(candidate, fails);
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

// The kernel takes the stride of heads for that of tokens too.
TEST(Shrinking, AnArrayWithStridesThatTheTargetDraws) {
  expect_shrinks_to("2; 1; 1; 1; 2; [0, 0, 1]", 5000, [](Draws& t) {
    const int tokens = t.value<int>("tokens", {1, 32});
    const int heads = t.value<int>("heads", {1, 16});
    const int width = t.value<int>("width", {1, 128});
    const int head_stride = t.value<int>("head_stride", {width, 2 * width});
    const int token_stride = t.value<int>("token_stride", {heads * head_stride, 3 * heads * head_stride});
    const std::size_t size = (tokens - 1) * token_stride + (heads - 1) * head_stride + width;
    const auto storage = t.array<std::int8_t>("storage", size, size);
    const auto squares = [&](int at) {
      return std::inner_product(&storage[at], &storage[at] + width, &storage[at], 0);
    };
    for (int row = 0; row < tokens * heads; ++row) {
      if (squares(row * head_stride) != squares(row / heads * token_stride + row % heads * head_stride)) return true;
    }
    return false;
  });
}

TEST(Shrinking, TensorsLoseTheRowsAndColumnsBetweenTheElementsThatMatter) {
  expect_shrinks_to("1; 1; 1; contiguous; [[7]]; contiguous; [[8]]", 2000, [](Draws& t) {
    const std::size_t m = t.size("m", 1, 20);
    const std::size_t n = t.size("n", 1, 20);
    const std::size_t k = t.size("k", 1, 20);
    const auto [a_layout, a] = t.tensor<int>("a", {m, k}, {0, 9}, layouts::any.without(layouts::broadcast));
    const auto [b_layout, b] = t.tensor<int>("b", {k, n}, {0, 9}, layouts::any.without(layouts::broadcast));
    for (std::size_t index = 0; index < m * n * k; ++index) {
      if (a[index / n] == 7 && b[index % (k * n)] == 8) return true;
    }
    return false;
  });
}

TEST(Shrinking, AFailureThatNeedsASquareTensor) {
  expect_shrinks_to("2; 2; [[0, 0], [1, 0]]", 3000, [](Draws& t) {
    const std::size_t rows = t.size("rows", 1, 12);
    const std::size_t columns = t.size("columns", 1, 12);
    const std::vector<int> x = t.tensor<int>("x", {rows, columns}, {0, 9}).second;
    for (std::size_t index = 0; rows == columns && index < x.size(); ++index) {
      if (x[index] != x[index % rows * rows + index / rows]) return true;
    }
    return false;
  });
}

TEST(Shrinking, ALayoutKeepsOnlyWhatTheFailureNeeds) {
  const auto needs = [](const auto& condition) {
    return [=](Draws& t) {
      const Extents shape{t.size("rows", 2, 9), t.size("columns", 2, 9)};
      const auto [layout, elements] = t.tensor<int>("x", shape, {0, 9}, layouts::any);
      return condition(layout) && std::count(elements.begin(), elements.end(), 5) != 0;
    };
  };
  expect_shrinks_to("2; 2; contiguous; [[0, 0], [0, 5]]", 500, needs([](const TensorLayout&) { return true; }));
  expect_shrinks_to("2; 2; contiguous, offset 3; [[0, 0], [0, 5]]", 500,
                    needs([](const TensorLayout& layout) { return layout.offset >= 3; }));
  expect_shrinks_to("2; 2; strides (1, 2); [[0, 0], [0, 5]]", 500, needs([](const TensorLayout& layout) {
                      return layout.strides[0] - 1 < layout.strides[1] - 1 && layout.strides[1] != 0;
                    }));
  expect_shrinks_to("2; 2; strides (0, 1); [[0, 5]]", 500,
                    needs([](const TensorLayout& layout) { return layout.strides[0] == 0; }));
}

TEST(Shrinking, AFailureThatNeedsAnotherScheduleWhenItIsSmaller) {
  const Fails is_long = [](Draws& t) { return t.array<int>("values", 1, 100).size() >= 20; };
  const auto replay = [&](const Input& candidate) {
    ShrinkAttempt trial = replay_file(candidate, is_long);
    const std::size_t size = trial.record.values[0].size();
    trial.reproduces = (size >= 10 && candidate.schedule == 4) || (size >= 3 && size < 10 && candidate.schedule == 9);
    return trial;
  };
  Input start = find_failure(is_long, 0);
  start.schedule = 4;
  Shrinker shrinker(start, replay, kNoTimeLimit);
  ASSERT_TRUE(shrinker.shrink());
  EXPECT_EQ(shrinker.best().values[0].size(), 3);
  EXPECT_EQ(shrinker.best().schedule, 9);
}

TEST(Shrinking, AnOffsetFollowsTheLetterThatItPointsAt) {
  expect_shrinks_to(R"("\x0a"; 0)", 300, [](Draws& t) {
    const std::string text = t.string("text", 1, 1024);
    return text[t.value<std::size_t>("offset", {0, text.size() - 1})] == '\n';
  });
}

TEST(Shrinking, AScalarRisesToItsBoundIfThatSavesElements) {
  expect_shrinks_to(R"("aa"; 1000)", 400, [](Draws& t) {
    const std::size_t size = t.string("text", 1, 64).size();
    return size + t.value<std::size_t>("offset", {0, 1000}) > 1001;
  });
}

TEST(Shrinking, AnUpdateBecomesTheStartingStateIfThatSavesElements) {
  expect_shrinks_to(R"("\x0a"; "a")", 400, [](Draws& t) {
    const std::string start = t.string("start", 1, 1);
    const std::string updates = t.string("updates", 0, 16);
    return (start + updates).find('\n') < updates.size();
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
  expect_shrinks_to("0.3", 200, [](Draws& t) { return std::fabs(t.value<float>("x", {0, 1}) - 0.3F) < 0.1F; });
  expect_shrinks_to("[inf]", 200, [](Draws& t) {
    const auto numbers = t.array<float>("x", 0, 100);
    return !std::all_of(numbers.begin(), numbers.end(), [](float x) { return std::isfinite(x); });
  });
  expect_shrinks_to("nan", 200, [](Draws& t) { return std::isnan(t.value<double>("x")); });
  expect_shrinks_to("-0", 200, [](Draws& t) { return 1 / t.value<float>("x", {-1, 1}) == -INFINITY; });
}

TEST(Shrinking, FloatsEndWithFewDigits) {
  expect_shrinks_to("2e+19", 200, [](Draws& t) { return std::isinf(std::pow(t.value<float>("x", {0, 1e38F}), 2.0F)); });
  expect_shrinks_to("1e-23", 200, [](Draws& t) {
    const auto x = t.value<float>("x");
    return x != 0 && x * x == 0;
  });
  expect_shrinks_to("3.15", 200, [](Draws& t) { return std::fabs(t.value<double>("x", {0, 9}) - 3.15) < 0.007; });
  expect_shrinks_to("0.1", 200, [](Draws& t) {
    const Number x =
        to_number(Scalar::f16, t.draw({.name = "x", .shape = Shape::scalar, .type = {Scalar::f16, 1}}).component(0));
    return std::isfinite(x) && x != std::trunc(x);
  });
}

// Whether an element that is 5 or more has a negative one after it, at `step` places.
bool has_descent(const std::vector<int>& values, std::size_t step, std::size_t row_size) {
  for (std::size_t index = 0; index + step < values.size(); ++index) {
    if (values[index] >= 5 && values[index + step] < 0 && index / row_size == (index + step) / row_size) return true;
  }
  return false;
}

TEST(Shrinking, AMatrixLosesRowsAndColumns) {
  for (const bool is_vertical : {true, false}) {
    expect_shrinks_to(is_vertical ? "2; 1; [5, -1]" : "1; 2; [5, -1]", 400, [&](Draws& t) {
      const auto rows = t.value<std::size_t>("rows", {1, 30});
      const auto columns = t.value<std::size_t>("columns", {1, 30});
      const auto cells = t.array<int>("cells", rows * columns, rows * columns);
      return is_vertical ? has_descent(cells, columns, cells.size()) : has_descent(cells, 1, columns);
    });
  }
}

TEST(Shrinking, TwoMatricesLoseTheAxisThatTheyShare) {
  expect_shrinks_to("2; 2; 1; [0, 7]; [0, 3]", 600, [](Draws& t) {
    const auto m = t.value<std::size_t>("m", {2, 9});
    const auto n = t.value<std::size_t>("n", {2, 9});
    const auto k = t.value<std::size_t>("k", {1, 20});
    const auto a = t.array<int>("a", m * k, m * k, {0, 9});
    const auto b = t.array<int>("b", k * n, k * n, {0, 9});
    for (std::size_t i = 0; i < k; ++i) {
      if (a[k + i] >= 7 && b[i * n + 1] >= 3) return true;
    }
    return false;
  });
}

TEST(Shrinking, ASquareMatrixLosesARowWithItsColumn) {
  expect_shrinks_to("2; [0, 9, 1, 0]", 400, [](Draws& t) {
    const auto n = t.value<std::size_t>("n", {1, 20});
    const auto cells = t.array<int>("cells", n * n, n * n, {0, 9});
    for (std::size_t index = 0; index < cells.size(); ++index) {
      if (index % n > index / n && cells[index] == 9 && cells[index % n * n + index / n] != 0) return true;
    }
    return false;
  });
}

TEST(Shrinking, IndicesFollowTheElementsThatTheyPointAt) {
  expect_shrinks_to("[-1]; [0]", 300, [](Draws& t) {
    const auto slots = t.array<int>("slots", 1, 50);
    const auto indices = t.array<std::size_t>("indices", 0, 50, {0, slots.size() - 1});
    return std::any_of(indices.begin(), indices.end(), [&](std::size_t index) { return slots[index] < 0; });
  });
}

TEST(Shrinking, ALoopKeepsOnlyTheIterationsThatMatter) {
  expect_shrinks_to(R"(1; 7; "aaa")", 300, [](Draws& t) {
    bool fails = false;
    for (int row = t.value<int>("rows", {1, 12}), index = 0; index < row; ++index) {
      const int key = t.value<int>("key" + std::to_string(index), {0, 9});
      fails |= t.string("text" + std::to_string(index), 0, 9).size() >= 3 && key >= 7;
    }
    return fails;
  });
  expect_shrinks_to("1; 90; 1; 0; 0", 300, [](Draws& t) {
    bool is_pushed = false;
    bool fails = false;
    for (int step = 0; step < 30 && t.value<int>("more", {0, 9}) != 0; ++step) {
      const int operation = t.value<int>("operation", {0, 99});
      fails |= is_pushed && operation < 10;
      is_pushed |= operation >= 90;
    }
    return fails;
  });
}

TEST(Shrinking, TheTermsOfASumMerge) {
  const auto sum = [](const auto& terms) { return std::accumulate(terms.begin(), terms.end(), 0.0); };
  expect_shrinks_to("[1000]", 400, [&](Draws& t) { return sum(t.array<int>("terms", 0, 99, {-9, 5000})) >= 1000; });
  expect_shrinks_to("[50, 100 x 9], 10 elements", 1500, [&](Draws& t) {
    return sum(t.array<int>("terms", 0, 99, {0, 100})) >= 950;
  });
  expect_shrinks_to("[1, 2147483647]", 600, [&](Draws& t) { return sum(t.array<int>("terms", 0, 99)) > INT32_MAX; });
  expect_shrinks_to("[1, 1, 1]", 600, [&](Draws& t) { return sum(t.array<float>("terms", 0, 99, {0, 1})) > 2.5; });
  expect_shrinks_to("20; 100", 200, [](Draws& t) {
    const int first = t.value<int>("first", {0, 100});
    return first + t.value<int>("second", {0, 100}) >= 120;
  });
}

TEST(Shrinking, FactorsTradePlaces) {
  expect_shrinks_to("1; 101; [0 x 101], 101 elements", 300, [](Draws& t) {
    const auto rows = t.value<std::size_t>("rows", {1, 200});
    const auto cells = rows * t.value<std::size_t>("columns", {1, 200});
    return t.array<int>("cells", cells, cells).size() > 100;
  });
}

TEST(Shrinking, APatternShrinksWithItsMatches) {
  expect_shrinks_to(R"("a"; "aa")", 400, [](Draws& t) {
    const std::string word = t.string("word", 1, 4);
    return t.string("text", 0, 60).find(word + word) != std::string::npos;
  });
}

TEST(Shrinking, AListLosesRowsAndJoinsThem) {
  const auto has_capital = [](const Value& row) { return std::any_of(row.data.begin(), row.data.end(), ::isupper); };
  expect_shrinks_to(R"(["" x 32, "A"], 33 rows)", 500, [&](Draws& t) {
    const auto& rows = t.list(0, 100, text_of("rows", 0, 30));
    return rows.size() > 32 && std::any_of(rows.begin(), rows.end(), has_capital);
  });
  expect_shrinks_to(R"(["aaaaaaaaaaaa"])", 300, [](Draws& t) {
    std::size_t total = 0;
    for (const Value& row : t.list(0, 100, text_of("rows", 0, 30))) total += row.size();
    return total >= 12;
  });
}

TEST(Shrinking, SortedAndDistinctArraysKeepTheirRule) {
  const auto draw = [](Draws& t, bool is_sorted, bool is_distinct) {
    Domain domain = array_of<unsigned>("keys", 4, 99);
    domain.is_sorted = is_sorted;
    domain.is_distinct = is_distinct;
    return elements_of<unsigned>(t.draw(domain));
  };
  expect_shrinks_to("[0, 0, 70, 70]", 500, [&](Draws& t) { return draw(t, true, false).end()[-2] >= 70; });
  expect_shrinks_to("[0, 1, 70, 71]", 900, [&](Draws& t) { return draw(t, true, true).end()[-2] >= 70; });
  expect_shrinks_to("[0, 1, 70, 2]", 900, [&](Draws& t) { return draw(t, false, true).end()[-2] >= 70; });
}

TEST(Shrinking, ACharacterGoesDownPastTheSurrogates) {
  expect_shrinks_to(R"("\ue000")", 200, [](Draws& t) {
    const auto characters = elements_of<std::uint32_t>(t.draw(text_of("text", 0, 9, Scalar::character)));
    return std::any_of(characters.begin(), characters.end(), [](std::uint32_t one) { return one > 0xd7ff; });
  });
}

TEST(Shrinking, ARecipeThatMustStayRandomStaysSmallAndReadable) {
  const Fails fails = [](Draws& t) {
    const auto values = t.array<int>("values", 9000, 9000);
    return std::adjacent_find(values.begin(), values.end()) == values.end() &&
           std::all_of(values.begin(), values.end(), [](int value) { return value < 0; });
  };
  const Input start{
      .values = {
          {.name = "values",
           .shape = Shape::array,
           .type = {Scalar::i32, 1},
           .recipe = {
               {.pattern = Pattern::uniform, .count = 9000, .elements = {0, 0, 0, 0x80, 0, 0, 0, 0xff}, .seed = 1}}}}};
  Shrinker shrinker(
      start, [&](const Input& candidate) { return replay_file(candidate, fails); }, kNoTimeLimit);
  ASSERT_TRUE(shrinker.shrink());
  EXPECT_TRUE(replay_file(shrinker.best(), fails).reproduces);
  EXPECT_LT(encode(shrinker.best()).size(), 1024);
}

TEST(Shrinking, AMillionElementsEndAsAShortRecipe) {
  const Fails fails = [](Draws& t) {
    const auto bytes = t.array<std::uint8_t>("bytes", 1, 1'200'000);
    return bytes.size() > 1'000'000 && std::memchr(bytes.data(), 7, bytes.size()) != nullptr;
  };
  expect_shrinks_to("[0 x 1000000, 7], 1,000,001 bytes", 500, fails, /*seeds=*/1);
}

TEST(Shrinking, ACaseOfMoreThanTwoBillionElementsIsNeverListed) {
  expect_shrinks_to("[0 x 2147483648, 1], 2,147,483,649 bytes", 800, [](Draws& t) {
    const Value& bytes = t.draw(array_of<std::uint8_t>("bytes", 1, 1ULL << 32));
    return bytes.size() > 1ULL << 31 && bytes.component(bytes.size() - 1) != 0;
  });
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
        return ShrinkAttempt{candidate, true};
      },
      -1);
  EXPECT_FALSE(shrinker.shrink());
  EXPECT_EQ(encode(shrinker.best()), encode(start));
}

}  // namespace
}  // namespace warpdiff::test
