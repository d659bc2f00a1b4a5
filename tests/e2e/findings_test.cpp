// Each kind of fault is found from an empty corpus and shrunk, and correct code stays clean, on both devices.
#include "sandbox.hpp"

namespace warpdiff::test {
namespace {

class Findings : public OnEachDevice {
 protected:
  // The search goes on after the first finding, so that a false second finding would show.
  Json only_finding(const std::string& target, const std::string& kind, const char* values,
                    const Words& more = {"--keep-going"}) const {
    const Ran ran = fuzz("test_targets", target, 1000, more);
    EXPECT_EQ(ran.status, 1) << ran;
    EXPECT_EQ(ran.findings().size(), 1) << ran;
    Json finding = ran.findings().at(0);
    EXPECT_EQ(finding["kind"], kind) << ran;
    EXPECT_EQ(finding["values"], Json::parse(values)) << ran;
    return finding;
  }

  Ran expect_clean(const std::string& target, std::uint64_t cases, const Words& more = {}) const {
    Ran ran = fuzz("test_targets", target, cases, more);
    EXPECT_EQ(ran.status, 0) << ran;
    EXPECT_EQ(ran.target()["device"], device());
    EXPECT_GE(ran.target()["cases"], cases);
    return ran;
  }
};

TEST_P(Findings, AReadPastTheEndIsOutOfBoundsInEveryStateSpace) {
  for (const auto& [target, line] : std::map<std::string, std::string>{{"global_overrun", "table[index]"},
                                                                       {"constant_overrun", "squares[index]"},
                                                                       {"shared_overrun", "staged[index]"},
                                                                       {"dynamic_shared_overrun", "dynamic[index]"},
                                                                       {"local_overrun", "copied[index]"},
                                                                       {"generic_overrun", "either[index]"}}) {
    SCOPED_TRACE(target);
    EXPECT_THAT(line_of(only_finding(target, "out-of-bounds", R"({"index": 16})")), HasSubstr(line));
  }
}

TEST_P(Findings, AMisalignedStoreIsReportedAndCarriedOut) {
  only_finding("misaligned_store", "misaligned-access", R"({"offset": 1})");
}

TEST_P(Findings, ADeviceAssertionNamesItsLine) {
  EXPECT_THAT(line_of(only_finding("failing_assert", "assertion", R"({"number": 300})")),
              HasSubstr("assert(number < 300)"));
}

TEST_P(Findings, AnInvalidLaunchIsFoundThoughTheHostIgnoresIt) {
  only_finding("oversized_block", "invalid-launch", R"({"threads": 1025})");
}

TEST_P(Findings, AGridOfTooManyBlocksInYIsAnInvalidLaunch) {
  EXPECT_THAT(only_finding("tall_grid", "invalid-launch", R"({"rows": 65536})", {})["message"],
              HasSubstr("mark_rows<<<(1, 65536), 1>>>"));
  write("tall.json", R"({"rows": 70000})");
  EXPECT_EQ(replay("test_targets", {"tall.json", "--target", "capped_grid"}).status, 0);
  expect_clean("capped_grid", device() == "gpu" ? 1000 : 20);
}

TEST_P(Findings, AnEndlessLoopIsStoppedByItsCount) {
  only_finding("endless_loop", "hang", R"({"from": 1})", {"--max-iterations", "10000"});
}

TEST_P(Findings, AFillPastTheEndIsOutOfBounds) { only_finding("overlong_fill", "out-of-bounds", R"({"bytes": 11})"); }

TEST_P(Findings, AnUnwrittenOutputIsAMismatchThatNamesThePoison) {
  EXPECT_THAT(only_finding("leaves_output_unwritten", "mismatch", "{}")["message"], HasSubstr("poison"));
}

TEST_P(Findings, AnUncollectedErrorIsACudaError) {
  EXPECT_THAT(only_finding("ignores_error", "cuda-error", R"({"number": 500})")["message"], HasSubstr("cudaFree"));
}

TEST_P(Findings, AnExceptionIsAHostCrash) {
  EXPECT_THAT(only_finding("oracle_throws", "host-crash", R"({"number": 500})")["message"],
              HasSubstr("std::out_of_range: too large"));
}

TEST_P(Findings, ExitIsAHostCrashWithTheLastCudaError) {
  EXPECT_THAT(only_finding("exits_on_error", "host-crash", R"({"number": 500})")["message"],
              HasSubstr("cudaErrorInvalidDevice"));
}

TEST_P(Findings, ASignalIsAHostCrashAndStillShrinks) {
  EXPECT_THAT(only_finding("oracle_crashes", "host-crash", R"({"number": 500})", {})["message"], HasSubstr("SIGSEGV"));
}

TEST_P(Findings, HostCodeThatNeverReturnsIsAHang) {
  only_finding("oracle_hangs", "hang", R"({"number": 0})", {"--timeout", "1s", "--shrink-time", "1ms"});
}

TEST_P(Findings, ABranchInDeviceCodeGuidesTheSearch) {
  constexpr std::uint64_t kCases = 500'000;
  const Ran guided = fuzz("test_targets", "ladder_with_branches", kCases);
  ASSERT_EQ(guided.status, 1) << guided;
  EXPECT_EQ(guided.findings()[0]["values"]["text"], "ladder");

  // The same bug is there without the branches, but 2^48 texts hide it.
  expect_clean("ladder_without_branches", kCases);
  EXPECT_EQ(replay("test_targets", {guided.findings()[0]["input"], "--target", "ladder_without_branches"}).status, 1);
}

TEST_P(Findings, CorrectTargetsStayCleanAndBatched) {
  for (const char* target : {"reads_in_bounds", "odd_grids", "many_steps", "asks_about_kernels", "sizes_shared_memory",
                             "waits_while_catching", "every_draw"}) {
    SCOPED_TRACE(target);
    const Ran ran = expect_clean(target, 3000);
    EXPECT_THAT(ran.err, Not(HasSubstr("unbatched")));
    EXPECT_THAT(ran.err, Not(HasSubstr("no longer cross-checked")));
    EXPECT_THAT(ran.err, Not(HasSubstr("is not cross-checked")));
  }
}

TEST_P(Findings, MemoryThatADiscardLeavesIsNoFindingAndKeepsTheCrossCheck) {
  const Ran ran = expect_clean("discards_before_freeing", 300);
  EXPECT_THAT(ran.err, Not(HasSubstr("cross-checked")));
}

TEST_P(Findings, TargetsThatShareStateStayCleanAndSayWhyTheyAreUnbatched) {
  for (const char* target : {"static_host_state", "lock_across_wait"}) {
    SCOPED_TRACE(target);
    const Ran ran = expect_clean(target, 1000, {"--timeout", "2s"});
    EXPECT_EQ(ran.err.find("runs unbatched: ") != std::string::npos, device() == "gpu") << ran;
    EXPECT_THAT(ran.err, Not(HasSubstr("cross-checked")));
  }
}

TEST_P(Findings, TargetsThatShareStateStillShowTheirOwnFaultAndNoOther) {
  const Words more{"--keep-going", "--timeout", "2s"};
  const Ran overrun = fuzz("test_targets", "faulty_static_scratch", 300, more);
  ASSERT_EQ(overrun.status, 1) << overrun;
  for (const Json& finding : overrun.findings()) {
    EXPECT_EQ(finding["kind"], "out-of-bounds") << overrun;
    EXPECT_EQ(finding["values"]["count"], 17) << overrun;
    EXPECT_EQ(finding["flaky"], Json());
  }
  const Ran locked = fuzz("test_targets", "faulty_lock_across_wait", 3000, more);
  ASSERT_EQ(locked.status, 1) << locked;
  ASSERT_EQ(locked.findings().size(), 1) << locked;
  EXPECT_EQ(locked.findings()[0]["kind"], "mismatch");
  EXPECT_EQ(locked.findings()[0]["values"]["number"].get<int>() % 100, 77);
  EXPECT_EQ(locked.findings()[0]["flaky"], Json());
}

WARPDIFF_ON_EACH_DEVICE(Findings);

TEST_F(Sandbox, AFailureThatNeedsEarlierCasesHoldsTheLeastOfThem) {
  for (const auto& [target, calls] : {std::pair("fails_once", 19), std::pair("forgets_to_reset", 1)}) {
    const Ran ran = fuzz("test_targets", target, 100);
    ASSERT_EQ(ran.status, 1) << ran;
    EXPECT_EQ(ran.findings()[0]["flaky"], Json()) << ran;
    EXPECT_EQ(ran.findings()[0]["values"]["$earlier"].size(), calls) << ran;
  }
}

TEST_F(Sandbox, KeepingGoingReplacesAWorkerThatCrashes) {
  const Ran ran = fuzz("test_targets", "oracle_crashes", 50, {"--keep-going"});
  EXPECT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings().size(), 1);
  EXPECT_GE(ran.target()["cases"], 50);
}

TEST_F(GpuOnly, AFaultThatRuinsTheContextGivesAReportAndASavedInput) {
  const Ran ran = fuzz("test_targets", "ruins_context", 100'000, {"--shrink-time", "5s"});
  ASSERT_EQ(ran.status, 1) << ran;
  const Json finding = ran.findings()[0];
  EXPECT_THAT(finding["message"], HasSubstr("leaves the CUDA context unusable"));
  EXPECT_EQ(finding["values"]["number"].get<int>() % 100, 77);
  EXPECT_EQ(replay("test_targets", {finding["input"]}).findings()[0]["id"], finding["id"]);
}

TEST_F(GpuOnly, WhenABatchRuinsTheContextAReplayStillGivesEachFileAResult) {
  constexpr int kFiles = 200;  // of which 77 and 177 fail
  for (int number = 0; number < kFiles; ++number)
    write(fmt::format("inputs/{:03}.json", number), Json{{"number", number}}.dump());
  const Ran ran = replay("test_targets", {"inputs", "--target", "ruins_context"});
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.target()["cases"], kFiles) << ran;
  ASSERT_EQ(ran.findings().size(), 1) << ran;
  EXPECT_EQ(ran.findings()[0]["input"], "inputs/077.json");
  EXPECT_THAT(ran.err, HasSubstr("again: inputs/177.json"));
}

TEST_F(GpuOnly, WhenABatchRuinsTheContextLibFuzzerStillGetsTheInput) {
  const Ran ran = run({"WARPDIFF_DEVICE=gpu", "WARPDIFF_TARGET=ruins_context", "TMPDIR=.", program("test_targets"),
                       "-seed=1", "-runs=100000", "-exact_artifact_path=crash"});
  EXPECT_THAT(ran.err, HasSubstr("a batch ended its process")) << ran;
  EXPECT_THAT(files_starting("warpdiff-suspects"), testing::IsEmpty());
  EXPECT_EQ(replay("test_targets", {"crash"}).findings().at(0)["values"]["number"].get<int>() % 100, 77);
}

TEST_F(GpuOnly, AnIndexThatOverflowsOnlyPastTwoBillionThreadsIsFoundAndSavedInAFewBytes) {
  for (const auto& [target, kind] : {std::pair{"int_index_strays", "out-of-bounds"}, {"int_index_skips", "mismatch"}}) {
    const Ran ran = fuzz("test_targets", target, 20'000);
    ASSERT_EQ(ran.status, 1) << ran;
    const Json finding = ran.findings()[0];
    EXPECT_EQ(finding["kind"], kind);
    EXPECT_EQ(finding["values"], Json::parse(R"({"count": 2147483649})"));
    EXPECT_LT(read(finding["input"]).size(), 200);
    EXPECT_EQ(replay("test_targets", {finding["input"], "--target", "wide_index"}).status, 0);
  }
  write("largest.json", R"({"count": 3221225472})");
  EXPECT_EQ(replay("test_targets", {"largest.json", "--target", "wide_index"}).status, 0);
  EXPECT_EQ(fuzz("test_targets", "wide_index", 200).status, 0);
}

TEST_F(GpuOnly, AsShippedAMisalignedLoadFaultsForReal) {
  const Ran ran = fuzz("murmur2", "murmur2_reported", 1000, {"--as-shipped", "--shrink-time", "2s"});
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings()[0]["kind"], "misaligned-access");
  EXPECT_THAT(ran.findings()[0]["message"], HasSubstr("CUDA_ERROR_MISALIGNED_ADDRESS"));
  EXPECT_TRUE(fs::exists(path(ran.findings()[0]["input"])));
}

TEST_F(GpuOnly, AsShippedAGuardZoneCatchesAStorePastTheEnd) {
  const Ran ran = fuzz("tag_tw", "tag_tw_reported", 1000, {"--as-shipped"});
  ASSERT_EQ(ran.status, 1) << ran;
  EXPECT_EQ(ran.findings()[0]["kind"], "out-of-bounds");
  EXPECT_EQ(ran.findings()[0]["values"]["count"], 1);
  EXPECT_EQ(fuzz("tag_tw", "tag_tw", 1000, {"--as-shipped"}).status, 0);
}

TEST_F(GpuOnly, ACallThatIsNotModelledGoesToTheRealRuntime) {
  const Ran ran = fuzz("test_targets", "shares_memory", 200);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("it calls cudaIpcGetMemHandle"));
}

TEST_F(GpuOnly, TheCaseThatEndsInstrumentationIsStillConfirmed) {
  const Ran ran = fuzz("test_targets", "long_loop_then_sharing", 5);
  EXPECT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.err, HasSubstr("unbatched and as shipped"));
}

}  // namespace
}  // namespace warpdiff::test
