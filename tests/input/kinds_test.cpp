// What every kind of draw must do: generate and mutate inside its domain, save, print, and shrink.
#include <nlohmann/json.hpp>

#include <cmath>
#include <set>

#include "assertions.hpp"
#include "input/draws.hpp"
#include "input/format/file_format.hpp"
#include "input/format/json_values.hpp"
#include "input/shrink/shrinker.hpp"
#include "input/values/utf8.hpp"
#include "support/unicode.hpp"

namespace warpdiff::test {
namespace {

using namespace input;

struct DrawKind {
  std::string name;
  bool (*draw)(Draws&);  // returns whether it got what it asked for, decided without the code under test
  std::string simplest;
  std::string next_simplest;
  std::size_t mutants = 1500;
};

std::ostream& operator<<(std::ostream& stream, const DrawKind& kind) { return stream << kind.name; }

template <class Range, class Holds>
bool all(const Range& range, Holds holds) {
  return std::all_of(range.begin(), range.end(), holds);
}

bool is_between(double number, double low, double high) { return number >= low && number <= high; }

template <class T>
bool draw_ordered(Draws& t, Domain domain, bool is_sorted, bool is_distinct) {
  domain.is_sorted = is_sorted;
  domain.is_distinct = is_distinct;
  auto keys = elements_of<T>(t.draw(domain));
  const T low = domain.low != nullptr ? load_unaligned<T>(domain.low) : -INFINITY;
  const T high = domain.low != nullptr ? load_unaligned<T>(domain.high) : INFINITY;
  if (!all(keys, [&](T key) { return key >= low && key <= high; })) return false;
  if (!is_sorted) std::sort(keys.begin(), keys.end());
  return is_between(keys.size(), domain.min_size, domain.max_size) && std::is_sorted(keys.begin(), keys.end()) &&
         (!is_distinct || std::adjacent_find(keys.begin(), keys.end()) == keys.end());
}

bool draw_masked(Draws& t, std::size_t min, std::size_t max) {
  static constexpr std::array<float, 2> kRange{-20, 20};
  static constexpr std::array<float, 2> kSpecials{-INFINITY, NAN};
  Domain domain = array_of("x", min, max, &kRange);
  domain.specials = {domain.type, kSpecials.data(), kSpecials.size()};
  return all(elements_of<float>(t.draw(domain)), [](float x) { return !(x > 20) && (!(x < -20) || std::isinf(x)); });
}

// `size` floats from -2 to 2, or of any value, that leave out denormals or keep a least magnitude.
bool draw_without_small(Draws& t, std::size_t size, bool is_bounded, float least) {
  static constexpr std::array<float, 2> kRange{-2, 2};
  Domain domain = array_of<float>("x", size, size, is_bounded ? &kRange : nullptr);
  domain.omits_denormals = least == 0;
  domain.least_magnitude = least;
  return all(elements_of<float>(t.draw(domain)), [&](float x) {
    return std::fpclassify(x) != FP_SUBNORMAL && !(std::fabs(x) < least) && (!is_bounded || std::fabs(x) <= 2);
  });
}

constexpr std::array<int, 2> kDigits{0, 9};
constexpr std::array<int, 2> kWide{-50'000, 50'000};
constexpr std::array<float, 2> kUnit{0, 1};

const std::vector<DrawKind> kKinds{
    {"integer",
     [](Draws& t) {
       return is_between(t.value<int>("x", {-9, -3}), -9, -3);
     },
     "-3", "-4"},
    {"real",
     [](Draws& t) {
       return is_between(t.value<double>("x", {-5, 5}), -5, 5);
     },
     "0", "-0"},
    {"vector",
     [](Draws& t) {
       return is_between(t.value<Pair>("x", {{1, 2}, {1, 9}}).y, 2, 9);
     },
     "(1, 2)", "(1, 3)"},
    {"pick",
     [](Draws& t) {
       return t.pick("x", {64, 32, 96}) % 32 == 0;
     },
     "64", "32"},
    {"size", [](Draws& t) { return t.size("x", 1, 1000, 16) % 16 == 0; }, "16", "32"},
    {"array", [](Draws& t) { return is_between(t.array<std::int16_t>("x", 1, 99).size(), 1, 99); }, "[0]", "[1]"},
    {"opaque",
     [](Draws& t) {
       return t.draw({.name = "x", .shape = Shape::array, .type = {Scalar::opaque, 3}, .min_size = 0, .max_size = 9})
                  .size() <= 9;
     },
     "[]", "[<00 00 00>]"},
    {"multiples",
     [](Draws& t) {
       Domain domain = array_of<int>("x", 0, 99);
       domain.multiple = 4;
       return t.draw(domain).size() % 4 == 0;
     },
     "[]", "[0, 0, 0, 0]"},
    {"specials", [](Draws& t) { return draw_masked(t, 0, 50); }, "[]", "[0]"},
    {"without_denormals", [](Draws& t) { return draw_without_small(t, 3, false, 0); }, "[0, 0, 0]", "[0, 0, -0]"},
    {"least_magnitude", [](Draws& t) { return draw_without_small(t, 2, true, 1); }, "[1, 1]", "[1, -1]"},
    {"large_least_magnitude", [](Draws& t) { return draw_without_small(t, 9000, true, 1); },
     "[1 x 9000], 9,000 elements", "[1 x 8999, -1], 9,000 elements", 100},
    {"tensor",
     [](Draws& t) {
       return all(t.tensor<int>("x", {2, 3}, {0, 9}).second, [](int x) { return is_between(x, 0, 9); });
     },
     "[[0, 0, 0], [0, 0, 0]]", "[[0, 0, 0], [0, 0, 1]]"},
    {"letters", [](Draws& t) { return t.string("x", 1, 50, "TGCA").find_first_not_of("ACGT") == std::string::npos; },
     R"("A")", R"("C")"},
    {"utf8", [](Draws& t) { return is_utf8(to_utf8(t.draw(text_of("x", 1, 50, Scalar::character)))); }, R"("a")",
     R"("b")"},
    {"sorted", [](Draws& t) { return draw_ordered<int>(t, array_of("x", 0, 50, &kDigits), true, false); }, "[]", "[0]"},
    {"distinct", [](Draws& t) { return draw_ordered<int>(t, array_of("x", 0, 50, &kDigits), false, true); }, "[]",
     "[0]"},
    {"sorted_floats", [](Draws& t) { return draw_ordered<float>(t, array_of<float>("x", 0, 50), true, true); }, "[]",
     "[0]"},
    {"distinct_floats", [](Draws& t) { return draw_ordered<float>(t, array_of("x", 0, 50, &kUnit), false, true); },
     "[]", "[0]"},
    {"strings",
     [](Draws& t) {
       const auto& rows = t.list(1, 20, text_of("x", 0, 9, Scalar::character));
       return is_between(rows.size(), 1, 20) &&
              all(rows, [](const Value& row) { return row.size() <= 9 && is_utf8(to_utf8(row)); });
     },
     R"([""])", R"(["a"])"},
    {"ragged",
     [](Draws& t) {
       return all(t.list(0, 20, array_of("x", 1, 9, &kDigits)), [](const Value& row) {
         return is_between(row.size(), 1, 9) && all(elements_of<int>(row), [](int x) { return is_between(x, 0, 9); });
       });
     },
     "[]", "[[0]]"},
    {"large",
     [](Draws& t) {
       return all(t.array<Pair>("x", 5000, 9000, {{1, -9}, {1, -2}}),
                  [](Pair p) { return p.x == 1 && is_between(p.y, -9, -2); });
     },
     "[(1, -2) x 5000], 5,000 elements", "[(1, -2) x 4999, (1, -3)], 5,000 elements", 300},
    {"small_or_large", [](Draws& t) { return draw_masked(t, 0, 20'000); }, "[]", "[0]", 300},
    {"large_letters",
     [](Draws& t) { return t.string("x", 33'000, 40'000, "TGCA").find_first_not_of("ACGT") == std::string::npos; },
     R"(["A" x 33000], 33,000 bytes)", R"(["A" x 32999, "C"], 33,000 bytes)", 100},
    {"large_sorted", [](Draws& t) { return draw_ordered<int>(t, array_of("x", 9000, 9999, &kDigits), true, false); },
     "[0 x 9000], 9,000 elements", "[0 x 8999, 1], 9,000 elements", 100},
    {"large_distinct", [](Draws& t) { return draw_ordered<int>(t, array_of("x", 0, 9999, &kWide), false, true); }, "[]",
     "[0]", 300},
};

class EveryKind : public testing::TestWithParam<DrawKind> {
 protected:
  Input run(Source& source) {
    bool is_inside = false;
    Input drawn = record(source, [&](Draws& t) { is_inside = GetParam().draw(t); });
    EXPECT_TRUE(is_inside) << describe(drawn);
    return drawn;
  }

  Input replay(const Input& saved) {
    StoredSource source(saved);
    return run(source);
  }

  // A chain of mutants, made with cross-over and with operands to steer by.
  std::vector<Input> mutants(std::size_t count) {
    constexpr std::array<Operands, 4> kOperands{
        {{0, 0xd800}, {'a', 0xffffffff}, {1, 9000, 8}, {0, 0x7fc00001, 4, true}}};
    std::vector<Input> made(1);
    for (std::uint64_t seed = 0; seed < count; ++seed) {
      MutantSource source(made.back(), seed, &made[seed / 2], kOperands);
      Input mutant = run(source);
      made.push_back(std::move(mutant));
    }
    made.erase(made.begin());
    return made;
  }
};

TEST_P(EveryKind, MutatesInsideItsDomainAndSurvivesAFileAndJson) {
  std::set<Bytes> files;
  for (const Input& mutant : mutants(GetParam().mutants)) {
    const Bytes file = *files.insert(encode(mutant)).first;
    ASSERT_TRUE(!mutant.values[0].is_recipe() || file.size() < 4096) << describe(mutant);
    const Input saved = decode(file);
    StoredSource source(saved);
    ASSERT_EQ(encode(run(source)), file) << describe(mutant);
    ASSERT_FALSE(source.adapted()) << describe(mutant);
    const std::string json = values_to_json(mutant).dump();
    ASSERT_EQ(encode(run(*make_json_source(json))), file) << json;
  }
  EXPECT_GT(files.size(), 40);
}

TEST_P(EveryKind, ShrinksToItsSimplestAndToTheNextSimplest) {
  const Input simplest = replay({});
  ASSERT_EQ(describe(simplest), GetParam().simplest);
  const auto shrunk = [&](const Input& start, bool spares_simplest) {
    const auto run_trial = [&](const Input& candidate) {
      Input drawn = replay(candidate);
      const bool fails = !spares_simplest || !same_contents(drawn.values[0], simplest.values[0]);
      return ShrinkAttempt{std::move(drawn), fails};
    };
    Shrinker shrinker(start, run_trial, INFINITY);
    shrinker.shrink();
    return describe(shrinker.best());
  };
  for (const Input& start : mutants(GetParam().mutants / 50)) {
    ASSERT_EQ(shrunk(start, false), GetParam().simplest) << describe(start);
    if (same_contents(start.values[0], simplest.values[0])) continue;
    ASSERT_EQ(shrunk(start, true), GetParam().next_simplest) << describe(start);
  }
}

INSTANTIATE_TEST_SUITE_P(Draws, EveryKind, testing::ValuesIn(kKinds), [](const auto& kind) { return kind.param.name; });

}  // namespace
}  // namespace warpdiff::test
