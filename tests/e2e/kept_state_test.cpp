// A verdict depends on the input alone, whatever a target keeps from case to case.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class KeptState : public OnEachDevice {
 protected:
  // Also checks that its saved input fails in a replay.
  Json only_finding(const std::string& target, int most_cases = 20'000, const Words& more = {}) const {
    const Ran ran = fuzz("test_targets", target, most_cases, more);
    EXPECT_EQ(ran.status, 1) << ran;
    EXPECT_EQ(ran.findings().size(), 1) << ran;
    const Json finding = ran.findings().at(0);
    EXPECT_EQ(finding["flaky"], Json()) << ran;
    const Ran replayed = replay("test_targets", {finding["input"]});
    EXPECT_EQ(replayed.status, 1) << replayed;
    EXPECT_EQ(replayed.findings().at(0)["id"], finding["id"]) << replayed;
    return finding;
  }

  Ran replay_values(const std::string& target, const Words& inputs) const {
    Words arguments{"--target", target};
    for (const std::string& values : inputs) {
      arguments.push_back(fmt::format("{}.json", arguments.size()));
      write(arguments.back(), values);
    }
    return replay("test_targets", arguments);
  }
};

TEST_P(KeptState, ABugThatOnlyAFreshProcessShowsIsFound) {
  const Json overrun = only_finding("grown_workspace_true");
  EXPECT_EQ(overrun["kind"], "out-of-bounds");
  EXPECT_EQ(overrun["values"], Json({{"count", 3}}));
}

TEST_P(KeptState, AnAttributeThatAnEarlierCaseSetHidesNoInvalidLaunch) {
  const Json launch = only_finding("raised_attribute_true");
  EXPECT_EQ(launch["kind"], "invalid-launch");
  EXPECT_EQ(launch["values"], Json({{"kibibytes", 56}}));
}

TEST_P(KeptState, AReplayGivesEachInputItsVerdictInAnyOrder) {
  const std::string faulty = R"({"count": 3})";
  const std::string larger = R"({"count": 30})";
  EXPECT_EQ(replay_values("grown_workspace_true", {larger, faulty}).status, 1);
  EXPECT_EQ(replay_values("grown_workspace_true", {faulty, larger}).status, 1);
  const Ran each_passes = replay_values("unreset_total_true", {R"({"values": [1]})", R"({"values": [2]})"});
  EXPECT_EQ(each_passes.status, 0) << each_passes;
}

TEST_P(KeptState, AReproducerHoldsTheEarlierCallThatItNeeds) {
  const Json values = only_finding("unreset_total_true")["values"];
  EXPECT_EQ(values, Json::parse(R"({"values": [0], "$earlier": [{"values": [1]}]})"));
  EXPECT_EQ(replay_values("unreset_total_true", {values.dump()}).status, 1);
  EXPECT_EQ(replay_values("unreset_total_false", {values.dump()}).status, 0);
}

TEST_P(KeptState, ACorpusShowsANewBugThatNeedsEarlierCalls) {
  ASSERT_EQ(fuzz("test_targets", "unreset_total_false", 300).status, 0);
  const Ran ran = replay("test_targets", {"warpdiff-out/corpus/unreset_total_false", "--target", "unreset_total_true"});
  EXPECT_EQ(ran.status, 1) << ran;
}

TEST_P(KeptState, CallsThatMeetInHostStateShrinkTogether) {
  const Json values = only_finding("cached_plan_true")["values"];
  ASSERT_EQ(values["$earlier"].size(), 1) << values;
  EXPECT_EQ(values["count"], 1);
  EXPECT_EQ(values["$earlier"][0]["count"], 1);
  EXPECT_EQ(values["value"].get<int>() + values["$earlier"][0]["value"].get<int>(), 1);
}

TEST_P(KeptState, ACrashKeepsItsEarlierCall) {
  EXPECT_EQ(only_finding("crashes_on_growing")["values"], Json::parse(R"({"count": 2, "$earlier": [{"count": 1}]})"));
}

TEST_P(KeptState, APieceDoesNotKeepTheResultsOfAnEarlierCase) {
  EXPECT_EQ(only_finding("stale_piece_true")["values"]["count"], 17);
}

TEST_P(KeptState, CorrectTargetsAreClean) {
  for (const char* target :
       {"grown_workspace_false", "raised_attribute_false", "unreset_total_false", "cached_plan_false",
        "stale_piece_false", "rarely_unreset_false", "pieces_with_contents"}) {
    const Ran ran = fuzz("test_targets", target, 100);
    EXPECT_EQ(ran.status, 0) << ran;
  }
}

TEST_P(KeptState, WhatADiscardedCaseLeavesIsReleasedButAWorkspaceIsNot) {
  const Ran ran = fuzz("test_targets", "discards_before_free", 500, {"--max-device-memory", "16M"});
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_GT(ran.target()["discarded"], 64) << "too few to use up the memory";
}

TEST_P(KeptState, MemoryThatWasReleasedButIsStillInUseGivesNoFinding) {
  const Ran ran = fuzz("test_targets", "keeps_what_discards_leave", device() == "sim" ? 500 : 100);
  EXPECT_EQ(ran.status, 0) << ran;
}

TEST_P(KeptState, StateInAHostVariableHidesNoBugInAReplay) {
  EXPECT_EQ(replay_values("forgotten_setting", {R"({"mode": 0})", R"({"mode": 1})"}).status, 0);
  EXPECT_EQ(replay_values("forgotten_setting", {R"({"mode": 0})", R"({"mode": 31})"}).status, 1);
}

TEST_P(KeptState, StateInAHostVariableHidesNoRareBugInASearch) {
  const Json overrun = only_finding("largest_so_far_true");
  EXPECT_EQ(overrun["kind"], "out-of-bounds");
  EXPECT_EQ(overrun["values"], Json({{"count", 613}}));
}

TEST_P(KeptState, ARareInputThatBreaksOnlyTheNextCallIsFound) {
  const Json values = only_finding("rarely_unreset_true", 500'000, {"--time", "5m"})["values"];
  ASSERT_EQ(values["$earlier"].size(), 1) << values;
  EXPECT_EQ(values["$earlier"][0]["count"].get<int>() * 7 % 1999, 1998);
}

TEST_P(KeptState, WhatAPlainLoopOfThatManyCasesFailsIsFound) {
  for (const char* target : {"wrong_after_many_calls_true", "wrong_after_many_calls_false"}) {
    const Ran ran = fuzz("test_targets", target, 1500, {"--jobs", "1", "--shrink-time", "1ms"});
    ASSERT_EQ(ran.status, 1) << ran;
    EXPECT_EQ(replay("test_targets", {ran.findings().at(0)["input"]}).status, 1) << target;
  }
}

WARPDIFF_ON_EACH_DEVICE(KeptState);

class KeptStateInBatches : public KeptState {
 protected:
  // The target must pass, and batches must have had views. Returns whether it stayed batched.
  bool stays_batched(const std::string& target) const {
    const Ran ran = fuzz("test_targets", target, 10'000, {"--time", "5m"});  // so fresh processes get no more time
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_THAT(ran.target()["unchecked"].dump(), HasSubstr("shorter-runs")) << ran;
    return ran.err.find("runs unbatched") == std::string::npos;
  }
};

TEST_P(KeptStateInBatches, AWorkspaceThatGrowsAndModuleVariablesStayBatched) {
  for (const char* target : {"static_scratch", "late_growth", "module_variables"})
    EXPECT_TRUE(stays_batched(target)) << target;
}

// With views, each slot of a batch would make too few of these calls to meet the bug.
TEST_P(KeptStateInBatches, MemoryThatBuildsUpGetsAllItsCallsInARow) {
  for (const auto& [target, cases] : {std::pair("wrong_after_many_calls_false", 1500), std::pair("full_table", 6000)}) {
    const Ran ran = fuzz("test_targets", target, cases, {"--jobs", "1", "--time", "5m", "--shrink-time", "1ms"});
    ASSERT_EQ(ran.status, 1) << ran;
    EXPECT_THAT(ran.target()["unchecked"].dump(), Not(HasSubstr("shorter-runs"))) << ran;
    EXPECT_EQ(replay("test_targets", {ran.findings().at(0)["input"]}).status, 1) << target;
  }
}

TEST_P(KeptStateInBatches, ACounterThatOnlyRareCallsRaiseEndsBatching) {
  const Words options{"--jobs", "1", "--time", "5m", "--shrink-time", "1ms"};
  const Ran ran = fuzz("test_targets", "rare_generations", 5'000'000, options);
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.err, HasSubstr("runs unbatched")) << ran;
}

TEST_P(KeptStateInBatches, HostVariablesThatDescribeKeptMemoryEndBatchingAndGiveNoFinding) {
  for (const char* target : {"cached_table", "late_table"}) EXPECT_FALSE(stays_batched(target)) << target;
}

INSTANTIATE_TEST_SUITE_P(On, KeptStateInBatches, testing::Values("gpu"),
                         [](const auto& device) { return device.param; });

TEST_F(Sandbox, ASearchNamesAHostVariableThatCouldHideABug) {
  const Ran ran = fuzz("test_targets", "largest_so_far_false", 1000);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.target()["unchecked"].dump(), HasSubstr("the host variable max_seen")) << ran;
  const Ran stateless = fuzz("murmur2", "murmur2", 1000);
  EXPECT_THAT(stateless.target()["unchecked"].dump(), Not(HasSubstr("not-fresh"))) << stateless;
}

TEST_F(Sandbox, ACrashFileOfLibFuzzerHoldsTheCallsThatLeftStateInHostVariables) {
  for (const std::string target : {"cached_plan_true", "crashes_on_repeat"}) {
    const Words command{"WARPDIFF_DEVICE=sim", "WARPDIFF_TARGET=" + target, program("test_targets")};
    const Ran ran = run(command + Words{"-seed=1", "-runs=20000", "-artifact_prefix=" + target + "-"});
    const Words crashes = files_starting(target + "-crash-");
    ASSERT_EQ(crashes.size(), 1) << ran;
    EXPECT_EQ(run(command + crashes).status, ran.status);
    EXPECT_EQ(replay("test_targets", crashes).status, 1);
  }
}

TEST_F(Sandbox, AnExportedProgramRepeatsTheEarlierCalls) {
  write("calls.json", R"({"values": [0], "$earlier": [{"values": [1]}]})");
  const Ran exported = tool({"export", program("test_targets"), "calls.json", "--target", "unreset_total_true",
                             "--device", "sim", "-o", "calls.cu"});
  ASSERT_EQ(exported.status, 0) << exported;
  const Ran ran = tool({"run", "calls.cu"});
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_THAT(ran.out, HasSubstr("total")) << ran;
}

TEST_F(Sandbox, AMistakeInAnEarlierCallNamesThatCall) {
  const auto replay_calls = [&](std::string_view json) {
    write("calls.json", json);
    return replay("test_targets", {"calls.json", "--target", "unreset_total_false"});
  };
  expect_refusal(replay_calls(R"({"values": [0], "$earlier": [{"values": [1]}, {"values": [101]}]})"), "$earlier[1]");
  expect_refusal(replay_calls(R"({"values": [0], "$earlier": {"values": [1]}})"), "a list that has the values");
  expect_refusal(replay_calls(R"({"values": [0], "$earlier": [{"$earlier": []}]})"), "of its own");
}

}  // namespace
}  // namespace warpdiff::test
