// Searches and replays of the ordinary targets in bench/offsets.cu, whose offsets wrap only in huge cases.
#include <sys/resource.h>

#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class HugeSearches : public Sandbox {
 protected:
  Json only_finding(const std::string& target) {
    const Ran ran = fuzz("offsets", target, 200);
    EXPECT_EQ(ran.findings().size(), 1) << ran;
    return ran.findings().at(0);
  }

  static long most_megabytes() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_maxrss / 1024;
  }
};

TEST_F(HugeSearches, ASignedWrapIsFoundShrunkAndReplayedInLittleMemory) {
  const Json finding = only_finding("gate_buggy");
  EXPECT_EQ(finding["kind"], "out-of-bounds");
  EXPECT_THAT(
      finding["message"],
      testing::ContainsRegex("a 32-bit value wrapped at [^ ]*offsets.cu:[0-9]+ .2147483648 became -2147483648"));
  const auto elements =
      2 * finding["values"]["tokens"].get<std::size_t>() * finding["values"]["width"].get<std::size_t>();
  EXPECT_THAT(elements, testing::AllOf(testing::Gt(1UL << 31), testing::Lt((1UL << 31) + (1 << 18))));
  EXPECT_EQ(replay("offsets", {finding["input"]}).findings().at(0)["message"], finding["message"]);
  EXPECT_LT(most_megabytes(), 1024);
}

TEST_F(HugeSearches, AnUnsignedWrapIsFoundThroughANoexceptLauncherAndItsFixIsNotJudgedPastTheLimit) {
  const Json finding = only_finding("increment_buggy");
  EXPECT_EQ(finding["kind"], "wrapped-offset");
  EXPECT_THAT(line_of(finding), HasSubstr("blockIdx.x) * blockDim.x"));
  EXPECT_EQ(finding["values"]["count"], (1UL << 32) + 1);

  const Ran fixed = replay("offsets", {finding["input"], "--target", "increment_fixed", "--junit", "junit.xml"});
  expect_refusal(fixed, "none of 1 case could be judged");
  EXPECT_THAT(fixed.err, HasSubstr("--max-device-memory"));
  EXPECT_EQ(fixed.target()["cases"], 0);

  write("small.json", R"({"count": 5, "step": 1})");
  const Ran both =
      replay("offsets", {finding["input"], "small.json", "--target", "increment_fixed", "--junit", "junit.xml"});
  EXPECT_EQ(both.status, 0) << both;
  EXPECT_EQ(both.target()["cases"], 1);
  EXPECT_EQ(both.target()["not_judged"], 1);
  EXPECT_THAT(read("junit.xml"), HasSubstr("<skipped message=\"it is huge"));
}

TEST_F(HugeSearches, ARemainderThatCompilesToAWrapIsNoFinding) {
  const Ran ran = fuzz("offsets", "ring_fixed", 20, {"--max-draw-size", "8G", "--max-device-memory", "8G"});
  EXPECT_THAT(ran.findings(), testing::IsEmpty()) << ran;
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_F(HugeSearches, AShortLaunchOnAHugeArrayIsJudgedByItsOracle) {
  const Json finding = only_finding("paged_cache_buggy");
  EXPECT_EQ(finding["kind"], "mismatch");
  EXPECT_THAT(finding["message"], HasSubstr("(4294967296 became 0)"));
  const Ran fixed = replay("offsets", {finding["input"], "--target", "paged_cache_fixed", "--max-draw-size", "8G"});
  EXPECT_EQ(fixed.status, 0) << fixed;
  EXPECT_EQ(fixed.target()["cases"], 1);
  EXPECT_LT(most_megabytes(), 1024);
}

TEST_F(HugeSearches, CasesThatAreCutShortAreCountedApartAndStayOutOfTheCorpus) {
  const Ran ran = fuzz("offsets", "bias_fixed", 20);
  ASSERT_EQ(ran.status, 0) << ran;
  const Json target = ran.target();
  EXPECT_EQ(target["cases"], 20);
  EXPECT_EQ(target["discarded"], 0);
  EXPECT_GT(target["not_judged"], 0);
  EXPECT_EQ(target["unchecked"].at(0)["reason"], "cut-short");
  EXPECT_THAT(ran.err, testing::ContainsRegex("huge cases? not judged"));
  EXPECT_EQ(replay("offsets", {"warpdiff-out/corpus/bias_fixed"}).target()["not_judged"], 0);
}

}  // namespace
}  // namespace warpdiff::test
