// What CaseChecker does on a GPU: which cases share a launch, which run as shipped, and when a target falls back.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "harness/confirm/case_checker.hpp"
#include "harness/run/watchdog.hpp"
#include "has_gpu.hpp"
#include "seed_feed.hpp"
#include "small_targets.hpp"

namespace warpdiff::test {

bool small::has_run_instrumented() { return harness::CaseRun::current()->result().ran_instrumented; }

namespace {

using harness::CaseChecker;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kFallsBackToShipped =
    "t runs unbatched and as shipped, with guard zones as its only check: ";
// These tests have no program whose fresh process could run their targets.
constexpr const char* kEndsCrossCheck =
    "t is no longer cross-checked on the simulator: it keeps state, and this program cannot start a fresh copy of "
    "itself";

input::Seed seed_of(int n) { return input::Seed::example(fmt::format(R"({{"n": {}}})", n), 1); }

std::vector<input::Seed> seeds_below(int end) {
  std::vector<input::Seed> seeds;
  for (int n = 0; n < end; ++n) seeds.push_back(seed_of(n));
  return seeds;
}

std::vector<Kind> kinds_of(const CaseResult& result) {
  EXPECT_EQ(result.error, "");
  std::vector<Kind> kinds;
  for (const Finding& finding : result.findings) kinds.push_back(finding.kind);
  return kinds;
}

// The n of each case that is not clean, for the results of `seeds_below`.
std::vector<int> failing(const std::vector<CaseResult>& results) {
  std::vector<int> numbers;
  for (std::size_t n = 0; n < results.size(); ++n) {
    if (!results[n].is_clean()) numbers.push_back(static_cast<int>(n));
  }
  return numbers;
}

std::vector<CaseResult> replay_all(CaseChecker& checker, const std::vector<input::Seed>& seeds) {
  std::vector<CaseResult> results;
  checker.run_all_checked(seeds, [&](const CaseResult& result) { results.push_back(result); });
  EXPECT_EQ(results.size(), seeds.size());
  return results;
}

// Lets batches grow from one case to two, as in a search. They do after the first case that is not very slow.
void leave_batches_of_one(CaseChecker& checker) {
  const std::vector<input::Seed> seeds = seeds_below(1);
  for (int tries = 0; tries < 100 && checker.batch_size() == 1; ++tries) {
    SeedFeed feed(seeds);
    checker.run_batches(feed);
  }
  ASSERT_EQ(checker.batch_size(), 2);
}

struct Launches {
  int instrumented = 0;
  int shipped = 0;

  bool operator==(const Launches&) const = default;
  friend std::ostream& operator<<(std::ostream& stream, const Launches& launches) {
    return stream << launches.instrumented << " instrumented, " << launches.shipped << " as shipped";
  }
};

class OnFakeGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (gpu_kind() != GpuKind::fake) GTEST_SKIP() << "LD_LIBRARY_PATH does not name the build's fake_gpu folder";
    // Appending to the file without a name leaves nothing behind, even if the process dies.
    log_ = std::tmpfile();
    setenv(kFakeGpuLaunchLog, fmt::format("/proc/self/fd/{}", fileno(log_)).c_str(), /*replace=*/1);
  }

  void TearDown() override {
    for (const char* variable : {kFakeGpuLaunchLog, kFakeGpuMemory, kFakeGpuRefusedPtx}) unsetenv(variable);
    if (log_ != nullptr) std::fclose(log_);
  }

  // For a target named "t". The devices are never destroyed, as in a worker.
  CaseChecker& checker_of(void (*body)(Case&), bool may_batch = true) {
    auto* devices = new harness::Devices(settings_, [this](const std::string& line) { lines_.push_back(line); });
    target_ = {.name = "t", .body = body, .may_batch = may_batch};
    return checker_.emplace(*devices, target_);
  }

  // Those of that kernel since the last call.
  Launches take_launches(std::string_view kernel = "add_one") {
    Launches launches;
    std::ifstream log(environment(kFakeGpuLaunchLog));
    for (std::string source, name; log >> source >> name;) {
      if (name.find(kernel) != std::string::npos) ++(source == "ptx" ? launches.instrumented : launches.shipped);
    }
    EXPECT_EQ(ftruncate(fileno(log_), 0), 0);
    return launches;
  }

  // The lines for the user since the last call.
  std::vector<std::string> take_lines() { return std::exchange(lines_, {}); }

  // The target must pass with n = 1.
  void expect_to_run_only_as_shipped(CaseChecker& checker) {
    EXPECT_FALSE(checker.is_batched());
    EXPECT_TRUE(checker.first_run_is_final());
    take_launches();
    EXPECT_THAT(kinds_of(checker.run_checked(seed_of(1))), IsEmpty());
    EXPECT_EQ(take_launches(), (Launches{.shipped = 1}));
    EXPECT_THAT(take_lines(), IsEmpty());
  }

  void expect_to_run_unbatched(CaseChecker& checker, std::string_view kernel = "add_one") {
    EXPECT_FALSE(checker.is_batched());
    EXPECT_FALSE(checker.first_run_is_final());
    EXPECT_EQ(checker.batch_size(), 1);
    take_launches();
    EXPECT_THAT(failing(replay_all(checker, seeds_below(6))), IsEmpty());
    EXPECT_EQ(take_launches(kernel), (Launches{.instrumented = 6, .shipped = 6}));
    EXPECT_THAT(take_lines(), IsEmpty());
  }

  // Runs a misbehaving kernel as shipped, under a watchdog that prints the findings and exits with status 1.
  void misbehave_as_shipped(small::Misbehaviour how) {
    settings_.as_shipped = true;
    const auto print = [](const CaseResult& result) {
      for (const Finding& finding : result.findings)
        fmt::print(stderr, "{} on the {}: {}\n", name_of(finding.kind), name_of(finding.device), finding.message);
      _exit(result.is_fatal ? 1 : 2);
    };
    harness::start_watchdog({.on_result = print}, settings_);
    checker_of(small::misbehaves).run_checked(seed_of(how));
    _exit(0);
  }

  // A first run stops a loop after 32,768 iterations.
  Settings settings_{.device = DeviceChoice::gpu, .max_iterations = 100'000};

 private:
  std::FILE* log_ = nullptr;
  std::vector<std::string> lines_;
  harness::Target target_;
  std::optional<CaseChecker> checker_;
};

// Batching.

TEST_F(OnFakeGpu, ManyCasesShareOneLaunch) {
  CaseChecker& checker = checker_of(small::correct);
  EXPECT_THAT(failing(replay_all(checker, seeds_below(101))), IsEmpty());
  // The first case runs alone, and the others in two batches. Shipped code cannot share a launch.
  EXPECT_EQ(take_launches(), (Launches{.instrumented = 3, .shipped = 101}));
  EXPECT_TRUE(checker.is_batched());
  EXPECT_THAT(take_lines(), IsEmpty());
}

TEST_F(OnFakeGpu, ASearchRunsNoPassingCaseAsShipped) {
  CaseChecker& checker = checker_of(small::correct);
  leave_batches_of_one(checker);
  take_launches();
  const std::vector<input::Seed> seeds = seeds_below(20);
  SeedFeed feed(seeds);
  checker.run_batches(feed);
  EXPECT_THAT(failing(feed.results), IsEmpty());
  EXPECT_EQ(take_launches(), (Launches{.instrumented = 10}));
}

TEST_F(OnFakeGpu, AFailureInABatchThatPassesAloneStopsBatching) {
  CaseChecker& checker = checker_of(small::keeps_n_in_a_static);
  leave_batches_of_one(checker);
  const std::vector<input::Seed> seeds = seeds_below(2);
  SeedFeed feed(seeds);
  checker.run_batches(feed);
  ASSERT_THAT(failing(feed.results), ElementsAre(0));
  EXPECT_THAT(kinds_of(checker.confirm(feed.results[0], /*ran_alone=*/false)), IsEmpty());
  EXPECT_THAT(take_lines(),
              ElementsAre("t runs unbatched: a case failed in a batch but not alone, so cases seem to share state"));
  expect_to_run_unbatched(checker);
}

TEST_F(OnFakeGpu, AFailureInABatchThatAlsoFailsAloneIsAFindingAndBatchingGoesOn) {
  CaseChecker& checker = checker_of(small::wrong_at_seven);
  leave_batches_of_one(checker);
  const std::vector<input::Seed> seeds = seeds_below(10);
  SeedFeed feed(seeds);
  checker.run_batches(feed);
  ASSERT_THAT(failing(feed.results), ElementsAre(7));
  take_launches();
  EXPECT_THAT(kinds_of(checker.confirm(feed.results[7], /*ran_alone=*/false)), ElementsAre(Kind::mismatch));
  EXPECT_EQ(take_launches(), (Launches{.instrumented = 1, .shipped = 1}));
  EXPECT_TRUE(checker.is_batched());
  EXPECT_THAT(take_lines(), IsEmpty());
}

TEST_F(OnFakeGpu, AReplayReportsNoFailureThatOnlyABatchCauses) {
  EXPECT_THAT(failing(replay_all(checker_of(small::keeps_n_in_a_static), seeds_below(20))), IsEmpty());
}

// Confirming as shipped.

TEST_F(OnFakeGpu, AMismatchIsConfirmedAsShipped) {
  CaseChecker& checker = checker_of(small::wrong_at_seven);
  const CaseResult result = checker.run_checked(seed_of(7));
  ASSERT_THAT(kinds_of(result), ElementsAre(Kind::mismatch));
  EXPECT_EQ(result.findings[0].device, DeviceKind::gpu);
  EXPECT_FALSE(result.ran_instrumented);
  EXPECT_THAT(result.coverage.device_hits, testing::Not(IsEmpty())) << "the instrumented run's coverage is kept";
  EXPECT_EQ(take_launches(), (Launches{.instrumented = 1, .shipped = 1}));
  EXPECT_THAT(failing(replay_all(checker, seeds_below(20))), ElementsAre(7));
  EXPECT_THAT(take_lines(), IsEmpty());
}

TEST_F(OnFakeGpu, AFailureOnlyAsShippedIsAFinding) {
  CaseChecker& checker = checker_of(small::wrong_only_uninstrumented);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(1))), ElementsAre(Kind::mismatch));
  EXPECT_THAT(failing(replay_all(checker, seeds_below(5))), ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(OnFakeGpu, AFailureIsTriedTenTimesAsShipped) {
  CaseChecker& checker = checker_of(small::wrong_instrumented_and_in_every_nth_other_run);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(10))), ElementsAre(Kind::mismatch));
  EXPECT_EQ(take_launches(), (Launches{.instrumented = 1, .shipped = 10}));
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(11))), IsEmpty());
  EXPECT_EQ(take_launches(), (Launches{.instrumented = 1, .shipped = 10}));
}

TEST_F(OnFakeGpu, AFailureOnlyUnderInstrumentationIsToldOnceAndAHundredEndInstrumentation) {
  CaseChecker& checker = checker_of(small::wrong_only_instrumented);
  for (int n = 1; n < 100; ++n) ASSERT_THAT(kinds_of(checker.run_checked(seed_of(n))), IsEmpty());
  EXPECT_THAT(take_lines(), ElementsAre(testing::AllOf(HasSubstr("t failed under instrumentation but not as shipped"),
                                                       HasSubstr("the kernel is not instrumented"))));
  EXPECT_TRUE(checker.is_batched());

  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(100))), IsEmpty());
  EXPECT_THAT(take_lines(), ElementsAre(fmt::format("{}its instrumented kernels fail where the shipped ones pass",
                                                    kFallsBackToShipped)));
  expect_to_run_only_as_shipped(checker);
}

// Faults and hangs.

TEST_F(OnFakeGpu, ACaseThatFaultsOrHangsNeverRunsUnguarded) {
  CaseChecker& checker = checker_of(small::misbehaves);
  const std::map<small::Misbehaviour, Kind> kinds{{small::kStoresFarAway, Kind::out_of_bounds},
                                                  {small::kLoadsMisaligned, Kind::misaligned_access},
                                                  {small::kFailsAssertion, Kind::assertion},
                                                  {small::kSpins, Kind::hang},
                                                  {small::kCountsForever, Kind::hang}};
  for (const auto& [how, kind] : kinds) {
    EXPECT_THAT(kinds_of(checker.run_checked(seed_of(how))), ElementsAre(kind)) << how;
    EXPECT_EQ(take_launches("misbehave").shipped, 0) << how;
  }
  // Only the case that does nothing wrong runs as shipped.
  EXPECT_THAT(failing(replay_all(checker, seeds_below(6))), ElementsAre(1, 2, 3, 4, 5));
  EXPECT_EQ(take_launches("misbehave").shipped, 1);
  EXPECT_TRUE(checker.is_batched());
}

TEST_F(OnFakeGpu, ACaseThatHasFaultedSkipsALaunchThatCannotBeInstrumented) {
  CaseChecker& checker = checker_of(small::misbehaves_before_a_cooperative_launch);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(small::kStoresFarAway))), ElementsAre(Kind::out_of_bounds));
  EXPECT_EQ(take_launches("").shipped, 0);
}

TEST_F(OnFakeGpu, ALongLoopThatEndsIsNoHangAndLaterFirstRunsAllowIt) {
  CaseChecker& checker = checker_of(small::loops_n_times);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(50'000))), IsEmpty());
  EXPECT_EQ(take_launches("count_up"), (Launches{.instrumented = 2, .shipped = 10}));  // as after any failure
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(50'000))), IsEmpty());
  EXPECT_EQ(take_launches("count_up"), (Launches{.instrumented = 1, .shipped = 1}));
}

TEST_F(OnFakeGpu, AnEndlessLoopIsAHangAtTheUsersLimit) {
  const CaseResult result = checker_of(small::misbehaves).run_checked(seed_of(small::kCountsForever));
  ASSERT_THAT(kinds_of(result), ElementsAre(Kind::hang));
  EXPECT_THAT(result.findings[0].message, testing::ContainsRegex("after 100,?000 iterations"));
  EXPECT_EQ(take_launches("misbehave"), (Launches{.instrumented = 2}));
}

TEST_F(OnFakeGpu, ALoopThatTheSimulatorProvesEndlessDoesNotRunAgainOnTheGpu) {
  const CaseResult result = checker_of(small::misbehaves).run_checked(seed_of(small::kSpins));
  ASSERT_THAT(kinds_of(result), ElementsAre(Kind::hang));
  EXPECT_THAT(result.findings[0].message, HasSubstr("always would"));
  EXPECT_EQ(take_launches("misbehave"), (Launches{.instrumented = 1}));
}

TEST_F(OnFakeGpu, AKernelFaultAsShippedEndsTheProcessWithAFinding) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // a new process, since a forked one cannot use this one's GPU
  const testing::ExitedWithCode with_finding(1);
  EXPECT_EXIT(misbehave_as_shipped(small::kNothing), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(misbehave_as_shipped(small::kStoresFarAway), with_finding,
              "out-of-bounds on the gpu: .*misbehave.*CUDA_ERROR_ILLEGAL_ADDRESS");
  EXPECT_EXIT(misbehave_as_shipped(small::kLoadsMisaligned), with_finding,
              "misaligned-access on the gpu: .*misbehave.*CUDA_ERROR_MISALIGNED_ADDRESS");
  EXPECT_EXIT(misbehave_as_shipped(small::kFailsAssertion), with_finding,
              "assertion on the gpu: .*misbehave.*CUDA_ERROR_ASSERT");
  EXPECT_EXIT(misbehave_as_shipped(small::kSpins), with_finding,
              "hang on the gpu: .*misbehave.*CUDA_ERROR_LAUNCH_TIMEOUT");
}

TEST_F(OnFakeGpu, AFullGpuIsAnErrorAndNoFinding) {
  CaseChecker& checker = checker_of(small::allocates_n_kibibytes);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(1))), IsEmpty());
  setenv(kFakeGpuMemory, "1M", /*replace=*/1);
  const CaseResult result = checker.run_checked(seed_of(2048));
  EXPECT_THAT(result.error, HasSubstr("out of memory"));
  EXPECT_THAT(result.findings, IsEmpty());
  unsetenv(kFakeGpuMemory);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(2048))), IsEmpty());
}

// Cross-checking.

TEST_F(OnFakeGpu, TheCrossCheckAddsARace) {
  CaseChecker& checker = checker_of(small::races_at_seven);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(7), CaseChecker::Depth::chosen_device)), IsEmpty());
  const CaseResult result = checker.run_checked(seed_of(7));
  ASSERT_THAT(kinds_of(result), ElementsAre(Kind::data_race));
  EXPECT_EQ(result.findings[0].device, DeviceKind::sim);
  EXPECT_THAT(failing(replay_all(checker, seeds_below(20))), ElementsAre(7));
}

TEST_F(OnFakeGpu, AsShippedNothingIsInstrumentedOrCrossChecked) {
  settings_.as_shipped = true;
  EXPECT_THAT(failing(replay_all(checker_of(small::races_at_seven), seeds_below(10))), IsEmpty());
  EXPECT_EQ(take_launches(""), (Launches{.shipped = 10}));
  EXPECT_THAT(take_lines(), IsEmpty());
}

TEST_F(OnFakeGpu, MemoryThatADiscardLeavesUnfreedStopsOnlyTheCrossCheck) {
  CaseChecker& checker = checker_of(small::is_discarded_before_its_free_at_seven);
  EXPECT_THAT(failing(replay_all(checker, seeds_below(7))), IsEmpty());
  EXPECT_THAT(take_lines(), IsEmpty());
  EXPECT_TRUE(checker.run_checked(seed_of(7)).discarded);
  EXPECT_THAT(failing(replay_all(checker, seeds_below(7))), IsEmpty());
  EXPECT_THAT(take_lines(), ElementsAre(kEndsCrossCheck));
  EXPECT_TRUE(checker.is_batched());
}

// Falling back.

TEST_F(OnFakeGpu, ADeviceVariableStopsBatchingAndTheCrossCheck) {
  CaseChecker& checker = checker_of(small::uses_a_device_variable);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(1))), IsEmpty());
  EXPECT_THAT(take_lines(), ElementsAre("t runs unbatched: it uses a module variable", kEndsCrossCheck));
  expect_to_run_unbatched(checker, "remember");
}

TEST_F(OnFakeGpu, MemoryThatOutlivesACaseStopsBatchingAndTheCrossCheck) {
  CaseChecker& checker = checker_of(small::leaks_at_seven);
  EXPECT_THAT(failing(replay_all(checker, seeds_below(7))), IsEmpty());
  EXPECT_TRUE(checker.is_batched());
  EXPECT_THAT(failing(replay_all(checker, seeds_below(20))), IsEmpty());
  EXPECT_THAT(take_lines(), ElementsAre("t runs unbatched: device memory outlives a case", kEndsCrossCheck));
  expect_to_run_unbatched(checker);
}

// Views.

// Returns how many cases ran before the checker had had enough.
std::size_t search_round(CaseChecker& checker, const std::vector<input::Seed>& seeds) {
  SeedFeed feed(seeds);
  checker.run_batches(feed);
  EXPECT_THAT(failing(feed.results), IsEmpty());
  return std::ranges::count_if(feed.results, [](const CaseResult& result) { return result.launches != 0; });
}

// The sizer decides by the time that cases take, so this goes on until it has chosen batches.
void search_until_views_are_used(CaseChecker& checker) {
  const std::vector<input::Seed> seeds = seeds_below(20);
  const harness::ExecutionPolicy& policy = checker.runner().policy();
  for (int tries = 0; tries < 200 && checker.is_batched() && !policy.has_used_views(); ++tries)
    search_round(checker, seeds);
}

TEST_F(OnFakeGpu, ASearchBatchesATargetWithAVariableOnceEnoughCasesHaveRunAlone) {
  CaseChecker& checker = checker_of(small::uses_a_device_variable);
  checker.runner().policy().allow_views();
  const std::vector<input::Seed> seeds = seeds_below(20);
  std::size_t alone = 0;
  do {
    alone += search_round(checker, seeds);
  } while (checker.runner().policy().views().wants_cases_alone());
  EXPECT_GE(alone, harness::ViewSchedule::kLeastCasesAlone);
  EXPECT_LE(alone, harness::ViewSchedule::kCasesAlone);
  EXPECT_EQ(take_launches("remember"), (Launches{.instrumented = static_cast<int>(alone)}));
  search_until_views_are_used(checker);
  EXPECT_TRUE(checker.runner().policy().has_used_views());
  EXPECT_THAT(take_lines(), IsEmpty());
}

TEST_F(OnFakeGpu, ATargetThatKeepsTooMuchForViewsRunsUnbatched) {
  CaseChecker& checker = checker_of(small::keeps_a_large_workspace);
  checker.runner().policy().allow_views();
  search_until_views_are_used(checker);
  EXPECT_FALSE(checker.runner().policy().has_used_views());
  EXPECT_THAT(take_lines(), ElementsAre(HasSubstr("t runs unbatched: it keeps too much device memory")));
}

TEST_F(OnFakeGpu, ATargetThatKeepsOnLeakingRunsUnbatched) {
  CaseChecker& checker = checker_of(small::leaks_at_seven);
  checker.runner().policy().allow_views();
  search_until_views_are_used(checker);
  EXPECT_FALSE(checker.runner().policy().has_used_views());
  EXPECT_THAT(take_lines(), ElementsAre("t runs unbatched: more and more of its allocations outlive their cases"));
}

TEST_F(OnFakeGpu, ATargetThatAsksToRunUnbatchedDoes) {
  CaseChecker& checker = checker_of(small::keeps_n_in_a_static, /*may_batch=*/false);
  EXPECT_THAT(take_lines(), ElementsAre("t runs unbatched: it is registered with .unbatched()"));
  expect_to_run_unbatched(checker);
}

TEST_F(OnFakeGpu, ACooperativeLaunchFallsBackToShippedCode) {
  CaseChecker& checker = checker_of(small::launches_cooperatively_at_seven);
  EXPECT_THAT(failing(replay_all(checker, seeds_below(7))), IsEmpty());
  EXPECT_TRUE(checker.is_batched());
  EXPECT_THAT(failing(replay_all(checker, seeds_below(20))), IsEmpty());
  EXPECT_THAT(take_lines(), ElementsAre(testing::AllOf(testing::StartsWith(std::string(kFallsBackToShipped)),
                                                       HasSubstr("add_one<<<1, 1>>> is a cooperative launch"))));
  expect_to_run_only_as_shipped(checker);
}

TEST_F(OnFakeGpu, AKernelThatDoesNotCompileInstrumentedFallsBackToShippedCode) {
  setenv(kFakeGpuRefusedPtx, "add_one", /*replace=*/1);
  CaseChecker& checker = checker_of(small::wrong_at_seven);
  EXPECT_THAT(kinds_of(checker.run_checked(seed_of(7))), ElementsAre(Kind::mismatch));
  EXPECT_THAT(take_lines(),
              ElementsAre(testing::AllOf(testing::StartsWith(std::string(kFallsBackToShipped)), HasSubstr("add_one"),
                                         HasSubstr("could not compile PTX"), HasSubstr(kFakeGpuRefusedPtx))));
  expect_to_run_only_as_shipped(checker);
}

}  // namespace
}  // namespace warpdiff::test
