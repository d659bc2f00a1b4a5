#include "harness/confirm/finding_shrinker.hpp"

#include "assertions.hpp"
#include "input/draws.hpp"
#include "input/values/simplicity.hpp"

namespace warpdiff::test {
namespace {

// A target with four random bugs, each of which needs some number of large values. The first bug that shows hides the
// others, as a failed comparison does. So a shrinker that asks only "does it fail?" drifts from one bug to another.
class LayeredBugs {
 public:
  explicit LayeredBugs(std::uint64_t seed) {
    Random random(seed);
    for (Bug& bug : bugs_)
      bug = {.least_value = static_cast<int>(random.below(900)), .least_count = 1 + static_cast<long>(random.below(6))};
  }

  CaseResult run_checked(input::Source& source) const {
    CaseResult result;
    result.input = record(source, [&](Draws& t) {
      const std::vector<int> values = t.array<int>("values", 0, t.value<int>("room", {0, 40}), {-1000, 1000});
      for (std::size_t index = 0; index < bugs_.size() && result.findings.empty(); ++index) {
        const auto is_large = [&](int value) { return value >= bugs_[index].least_value; };
        if (std::count_if(values.begin(), values.end(), is_large) < bugs_[index].least_count) continue;
        result.findings.push_back({.kind = index % 2 == 0 ? Kind::mismatch : Kind::assertion,
                                   .place = named_place(std::to_string(index / 2))});
      }
    });
    return result;
  }

  CaseResult run_checked(const input::Input& input) const {
    input::StoredSource source(input);
    return run_checked(source);
  }

  CaseResult find_failure(std::uint64_t seed) const {
    CaseResult result;
    for (Random random(seed); result.findings.empty();) {
      input::MutantSource source(result.input, random.next());
      result = run_checked(source);
    }
    return result;
  }

 private:
  struct Bug {
    int least_value;
    long least_count;
  };
  std::array<Bug, 4> bugs_{};
};

TEST(FindingShrinker, ShrinkingKeepsEachFindingsIdentityAndTheOthersThatItMeets) {
  constexpr std::uint64_t kSeeds = 200;
  std::size_t all_shrunk = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    const LayeredBugs bugs(seed);
    std::set<std::string> met;
    const auto run_checked = [&](const input::Input& input, harness::CaseChecker::Depth /*depth*/) {
      CaseResult result = bugs.run_checked(input);
      for (const Finding& finding : result.findings) met.insert(finding.id("target"));
      return result;
    };
    std::set<std::string> shrunk;
    const auto check = [&](const Reproducer& reproducer) {
      if (reproducer.stage != Reproducer::Stage::minimal) return;
      shrunk.insert(reproducer.id());
      EXPECT_FALSE(input::is_simpler(reproducer.original, reproducer.input));
      for (const input::Input& input : {reproducer.original, reproducer.input})
        EXPECT_EQ(bugs.run_checked(input).findings.at(0).id("target"), reproducer.id()) << "seed " << seed;
    };
    harness::KnownIds known;
    const Settings settings;
    harness::FindingShrinker shrinker(run_checked, {.on_reproducer = check}, known, settings, INFINITY);
    shrinker.add_findings(bugs.find_failure(seed), 1);
    shrinker.shrink_all();
    EXPECT_EQ(shrunk, met) << "seed " << seed;
    all_shrunk += shrunk.size();
  }
  EXPECT_GT(all_shrunk, kSeeds * 5 / 4);  // otherwise the seeds met too few other bugs to test this
}

}  // namespace
}  // namespace warpdiff::test
