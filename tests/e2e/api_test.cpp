// The target API, through the targets of targets/api.cu.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class Api : public OnEachDevice {};

TEST_P(Api, EveryDrawKeepsItsRule) {
  const Ran ran = fuzz("test_targets", "every_rule", 1000);
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_P(Api, ATokenIsFoundAndItsReproducerReplays) {
  const Ran ran = fuzz("test_targets", "needs_token", 2000);
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings()[0]["values"], Json::parse(R"({"rows": ["DROP TABLE"]})"));
  EXPECT_EQ(replay("test_targets", {ran.findings()[0]["input"]}).status, 1);
}

TEST_P(Api, AMillionElementsAreSavedInAFewBytes) {
  const Ran ran = fuzz("test_targets", "overflows_at_a_million", 20'000);
  ASSERT_EQ(ran.status, 1) << ran;
  const Json finding = ran.findings()[0];
  EXPECT_EQ(finding["values"], Json::parse(R"({"bytes": {"recipe": [{"count": 1000001, "repeat": [0]}]}})"));
  EXPECT_LT(read(finding["input"]).size(), 200);
  write("large.json", finding["values"].dump());
  EXPECT_EQ(replay("test_targets", {"large.json", "--target", "overflows_at_a_million"}).status, 1);
}

TEST_P(Api, TheSearchClimbsAnErrorToItsTolerance) {
  const Ran ran = fuzz("test_targets", "errs_by_degrees", 300'000);
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.findings()[0]["message"], HasSubstr("the tolerance: abs 17"));
}

TEST_P(Api, ABufferAtAnOffsetShowsAnAssumedAlignment) {
  const Ran ran = fuzz("test_targets", "assumes_alignment", 200);
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings()[0]["kind"], "misaligned-access");
  EXPECT_EQ(ran.findings()[0]["values"]["offset"], 1);
}

TEST_P(Api, KernelsMayTouchAPoolOnlyInsideItsPieces) {
  const auto read_at = [&](int at, int values = 8) {
    write("at.json", Json{{"values", values}, {"at", at}}.dump());
    return replay("test_targets", {"at.json", "--target", "reads_pool"});
  };
  for (const int at : {0, 8, 12, 36}) EXPECT_EQ(read_at(at).status, 0) << read_at(at);
  for (const auto& [at, place] : std::map<int, std::string>{{-4, "shifted-4 (shifted has 4 bytes)"},
                                                            {4, "keys-4 (keys has 8 bytes)"},
                                                            {16, "keys+8"},
                                                            {40, "values+8"}}) {
    const Json findings = read_at(at).findings();
    ASSERT_EQ(findings.size(), 1) << at;
    EXPECT_EQ(findings[0]["kind"], "out-of-bounds");
    EXPECT_THAT(findings[0]["message"], HasSubstr(place));
  }
  EXPECT_THAT(read_at(8, 33).target()["error"], HasSubstr(R"(the piece "values" is not inside one allocation)"));
}

TEST_P(Api, EveryComparisonPassesOnRightResults) {
  const Ran ran = fuzz("test_targets", "every_comparison", 30);
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_P(Api, EveryComparisonSaysWhatIsWrong) {
  int way = 0;
  for (const char* message :
       {"to has 2 elements, expected at least 3", "to.last is 2, expected 3",
        "count is -1, expected 18446744073709551615", "its bits are 0x0, expected 0x80000000",
        R"(to is "abc", expected "ab": they differ from byte 2 on)", "the field at byte 4 of to[1] is 2, expected 3",
        "the tolerance of the worst: abs 0.5", "to[1] is 2, expected 2 (the comparator rejects 1 of 2 elements)",
        "choosing a device failed with cudaErrorInvalidDevice"}) {
    write("way.json", Json{{"way", way}}.dump());
    const Json findings = replay("test_targets", {"way.json", "--target", "fails_one_comparison"}).findings();
    ASSERT_EQ(findings.size(), 1) << message;
    EXPECT_EQ(findings[0]["kind"], way++ == 8 ? "cuda-error" : "mismatch");
    EXPECT_THAT(findings[0]["message"], HasSubstr(message));
  }
}

TEST_P(Api, AnInstanceOfATemplateIsSetUpOnceAndMayAskToRunAlone) {
  const Ran batched = fuzz("test_targets", "instance_unsigned_char_4", 500);
  EXPECT_EQ(batched.status, 0) << batched;
  EXPECT_THAT(batched.err, Not(HasSubstr("unbatched")));
  const Ran alone = fuzz("test_targets", "asks_to_run_alone", 500);
  EXPECT_EQ(alone.status, 0) << alone;
  EXPECT_EQ(alone.err.find("runs unbatched: it is registered with .unbatched()") != std::string::npos,
            device() == "gpu")
      << alone;
}

TEST_P(Api, ExamplesRunFirstAndAWrongOneIsAnError) {
  const Ran ran = fuzz("test_targets", "needs_example", 5);
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings()[0]["values"]["text"], "key");
  const Ran wrong = fuzz("test_targets", "has_wrong_example", 5);
  EXPECT_EQ(wrong.status, 2);
  EXPECT_THAT(wrong.target()["error"], HasSubstr(R"(example 1: the target draws no "txet")"));
}

WARPDIFF_ON_EACH_DEVICE(Api);

}  // namespace
}  // namespace warpdiff::test
