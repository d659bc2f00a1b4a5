// Batching changes no result.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "harness/confirm/case_checker.hpp"
#include "harness/search/features.hpp"
#include "has_gpu.hpp"
#include "input/mutate/mutant_source.hpp"
#include "kept_memory.hpp"
#include "mixed_endings.hpp"
#include "seed_feed.hpp"

namespace warpdiff::test {
namespace {

constexpr devices::RunOptions kOptions{.max_iterations = 4096};
const harness::Target kTarget{"mixed_endings", mixed_endings};  // NOLINT(readability-identifier-naming)

harness::Devices& open(DeviceChoice device) {
  return *new harness::Devices({.device = device, .max_iterations = kOptions.max_iterations},
                               [](const std::string&) {});
}

std::vector<CaseResult> run(harness::Runner& runner, const std::vector<input::Seed>& seeds, std::size_t batch_size,
                            const devices::RunOptions& options = kOptions) {
  SeedFeed feed(seeds);
  runner.run(kTarget, feed, batch_size, options);
  return std::move(feed.results);
}

Ending ending_of(const input::Input& input) { return static_cast<Ending>(input.values.at(0).component(0)); }

// Each ending in turn, with random values.
std::vector<input::Seed> make_seeds(std::initializer_list<Ending> endings = {}) {
  constexpr std::size_t kCount = 660;
  static harness::Devices& devices = open(DeviceChoice::sim);
  std::vector<input::Seed> seeds;
  const input::Input nothing;
  for (std::size_t index = 0; index < kCount; ++index) {
    input::MutantSource source(nothing, index);
    input::Input made = devices.simulator().run(kTarget, source, kOptions).record();
    made.values.at(0).set_component(0,
                                    endings.size() == 0 ? index % kEndings : endings.begin()[index % endings.size()]);
    seeds.emplace_back(std::move(made));
  }
  return seeds;
}

std::vector<std::string> summaries_of(const std::vector<CaseResult>& results) {
  std::vector<std::string> summaries;
  for (const CaseResult& result : results) {
    std::string text =
        fmt::format("{} passed{}{}", result.input.comparisons, result.discarded ? ", discarded" : "", result.error);
    for (const Finding& finding : result.findings) text += ", " + finding.id(kTarget.name);
    summaries.push_back(text);
  }
  return summaries;
}

std::vector<std::uint32_t> features_of(const CaseResult& result) {
  return harness::list_features(result.coverage.device_hits, {}, 0);
}

void expect_planted_findings(const std::vector<CaseResult>& results) {
  const std::map<Ending, Kind> kinds{{kWrong, Kind::mismatch},
                                     {kStoresPastEnd, Kind::out_of_bounds},
                                     {kLoadsPastEnd, Kind::out_of_bounds},
                                     {kMisaligned, Kind::misaligned_access},
                                     {kLoops, Kind::hang},
                                     {kAsserts, Kind::assertion},
                                     {kInvalidLaunch, Kind::invalid_launch},
                                     {kThrows, Kind::host_crash},
                                     {kExits, Kind::host_crash}};
  for (const CaseResult& result : results) {
    const Ending ending = ending_of(result.input);
    SCOPED_TRACE(fmt::format("ending {}", int{ending}));
    EXPECT_EQ(result.error, "");
    EXPECT_EQ(result.discarded, ending == kDiscarded);
    ASSERT_EQ(result.findings.size(), kinds.count(ending));
    if (kinds.contains(ending)) {
      EXPECT_EQ(result.findings[0].kind, kinds.at(ending));
    }
  }
}

TEST(Streaming, OnTheSimulatorNoCaseLeavesAnythingToTheNext) {
  const std::vector<input::Seed> seeds = make_seeds();
  harness::Runner& simulator = open(DeviceChoice::sim).simulator();
  std::vector<CaseResult> one_by_one;
  for (auto seed = seeds.rbegin(); seed != seeds.rend(); ++seed)
    one_by_one.insert(one_by_one.begin(), simulator.run(kTarget, *seed->make_source(), kOptions).snapshot());
  expect_planted_findings(one_by_one);
  EXPECT_EQ(summaries_of(run(simulator, seeds, 1)), summaries_of(one_by_one));
}

// A hit may be omitted only if it would bring no new feature. The host's filter serves the whole process, so only
// one test can look at it.
void expect_omitting_to_lose_no_feature(harness::Runner& runner, std::size_t batch_size, bool of_host) {
  const std::vector<input::Seed> seeds = make_seeds({kCorrect, kWrong, kDiscarded});
  devices::RunOptions omitting = kOptions;
  omitting.omits_known_coverage = true;
  run(runner, seeds, batch_size);  // lets vectors reach their sizes, since growing one may run instrumented code
  const std::vector<CaseResult> whole = run(runner, seeds, batch_size);
  const std::vector<CaseResult> filtered = run(runner, seeds, batch_size, omitting);
  std::array<std::set<std::uint32_t>, 2> features;
  std::array<std::size_t, 2> hits{};
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    for (const int which : {0, 1}) {
      const CaseResult& result = (which == 0 ? whole : filtered)[index];
      const std::vector<std::uint32_t> own =
          of_host ? harness::list_features({}, result.coverage.host_hits, 0) : features_of(result);
      features.at(which).insert(own.begin(), own.end());
      hits.at(which) += (of_host ? result.coverage.host_hits : result.coverage.device_hits).size();
    }
  }
  EXPECT_EQ(features[1], features[0]);
  EXPECT_LT(hits[1], hits[0]);
}

#ifdef WARPDIFF_HAS_HOST_COVERAGE
TEST(Streaming, OmittingKnownCoverageLosesNoFeatureOfTheHost) {
  expect_omitting_to_lose_no_feature(open(DeviceChoice::sim).simulator(), 1, /*of_host=*/true);
}

TEST(Streaming, AComparisonThatWasSwitchedOffIsStillTraced) {
  const std::vector<input::Seed> seeds = make_seeds({kCorrect});
  harness::Runner& simulator = open(DeviceChoice::sim).simulator();
  const auto has_key = [](const input::Operands& one) { return one.first == kMagicKey || one.second == kMagicKey; };
  for (const bool traces : {false, true, false, true}) {
    const auto& operands =
        simulator.run(kTarget, *seeds[0].make_source(), {.traces_operands = traces}).result().coverage.operands;
    EXPECT_EQ(std::any_of(operands.begin(), operands.end(), has_key), traces);
  }
}
#endif

class GpuOnly : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "no GPU";
  }

  static harness::Devices& devices() {
    static harness::Devices& opened = open(DeviceChoice::gpu);
    return opened;
  }
};

TEST_F(GpuOnly, FaultyLoopingAndCorrectCasesFareAlikeBatchedAloneAndOnTheSimulator) {
  const std::vector<input::Seed> seeds = make_seeds();
  const std::vector<CaseResult> simulated = run(devices().simulator(), seeds, 1);
  expect_planted_findings(simulated);
  for (const std::size_t batch_size : {1, 2, 23, 256, 1024}) {
    SCOPED_TRACE(fmt::format("batches of {}", batch_size));
    const std::vector<CaseResult> results = run(devices().instrumented(), seeds, batch_size);
    EXPECT_EQ(summaries_of(results), summaries_of(simulated));
    for (std::size_t index = kCorrect; index < seeds.size(); index += kEndings)
      EXPECT_EQ(features_of(results[index]), features_of(simulated[index])) << index;
  }
}

TEST_F(GpuOnly, ShippedCodeFaresAlikeBatchedAndAlone) {
  const std::vector<input::Seed> seeds = make_seeds({kCorrect, kWrong, kStoresPastEnd, kDiscarded, kThrows});
  const std::vector<CaseResult> alone = run(devices().shipped(), seeds, 1);
  expect_planted_findings(alone);
  EXPECT_EQ(summaries_of(run(devices().instrumented(), seeds, 100, {.runs_shipped_code = true})), summaries_of(alone));
}

TEST_F(GpuOnly, ABatchedReplayGivesTheResultsOfOneByOne) {
  const std::vector<input::Seed> seeds = make_seeds();
  harness::CaseChecker checker(devices(), kTarget);
  std::vector<CaseResult> batched;
  checker.run_all_checked(seeds, [&](const CaseResult& result) { batched.push_back(result); });
  EXPECT_TRUE(checker.is_batched());
  std::vector<CaseResult> alone;
  for (const input::Seed& seed : seeds) alone.push_back(checker.run_checked(seed));
  expect_planted_findings(alone);
  EXPECT_EQ(summaries_of(batched), summaries_of(alone));
}

TEST_F(GpuOnly, OmittingKnownCoverageLosesNoFeature) {
  expect_omitting_to_lose_no_feature(devices().instrumented(), 64, /*of_host=*/false);
}

// Deferred waits.

struct BatchedRun {
  std::vector<CaseResult> results;
  std::size_t batches;
};

BatchedRun run_with_waits(harness::Runner& runner, void (*body)(Case&), const std::vector<input::Seed>& seeds,
                          std::size_t batch_size, bool defers_waits) {
  devices::RunOptions options = kOptions;
  options.defers_waits = defers_waits;
  SeedFeed feed(seeds);
  const harness::BatchCounts counts = runner.run({kTarget.name, body}, feed, batch_size, options);
  return {.results = std::move(feed.results), .batches = counts.batches};
}

TEST_F(GpuOnly, DeferringWaitsSavesBatchesAndChangesNoResult) {
  const std::vector<input::Seed> seeds = make_seeds();
  harness::Runner& runner = devices().instrumented();
  const BatchedRun waiting = run_with_waits(runner, mixed_endings_with_waits, seeds, 23, /*defers_waits=*/false);
  expect_planted_findings(waiting.results);
  const BatchedRun deferring = run_with_waits(runner, mixed_endings_with_waits, seeds, 23, /*defers_waits=*/true);
  EXPECT_EQ(summaries_of(deferring.results), summaries_of(waiting.results));
  EXPECT_LT(deferring.batches, waiting.batches * 3 / 4);
}

void expect_batches_to_change_no_result(harness::Runner& runner, void (*body)(Case&)) {
  const std::vector<input::Seed> seeds = make_seeds();
  const BatchedRun alone = run_with_waits(runner, body, seeds, 1, /*defers_waits=*/false);
  expect_planted_findings(alone.results);
  const BatchedRun batched = run_with_waits(runner, body, seeds, 23, /*defers_waits=*/true);
  EXPECT_EQ(summaries_of(batched.results), summaries_of(alone.results));
  EXPECT_LT(batched.batches, alone.batches / 4);
}

TEST_F(GpuOnly, CasesWithStreamsFareAlikeBatchedAndAlone) {
  expect_batches_to_change_no_result(devices().instrumented(), mixed_endings_on_streams);
}

TEST_F(GpuOnly, CasesWithGraphsFareAlikeBatchedAndAlone) {
  expect_batches_to_change_no_result(devices().instrumented(), mixed_endings_in_graphs);
}

#ifdef WARPDIFF_TESTS_CUBLAS
TEST(Streaming, CasesThatCallCublasMeetTheirEndingsOnTheSimulator) {
  harness::Runner& runner = open(DeviceChoice::sim).simulator();
  expect_planted_findings(run_with_waits(runner, mixed_endings_with_cublas, make_seeds(), 1, false).results);
}

TEST_F(GpuOnly, CasesThatCallCublasFareAlikeBatchedAndAlone) {
  expect_batches_to_change_no_result(devices().instrumented(), mixed_endings_with_cublas);
}
#endif

TEST_F(GpuOnly, AWaitForPinnedMemoryIsNotDeferred) {
  std::vector<input::Seed> seeds;
  for (int value = 1; value <= 8; ++value)
    seeds.push_back(input::Seed::example(fmt::format(R"({{"value": {}}})", value), 1));
  const BatchedRun ran =
      run_with_waits(devices().instrumented(), reads_pinned_memory_after_a_wait, seeds, 4, /*defers_waits=*/true);
  EXPECT_THAT(summaries_of(ran.results), testing::Each("1 passed"));
}

// Kept memory.

// Runs the targets of kept_memory.hpp. Their static workspace belongs to one set of devices, so they have their own.
class KeptMemory {
 public:
  // Makes seeds with each of those faults in turn. The cases that do so run alone, and allocate the workspace.
  KeptMemory(void (*body)(Case&), std::initializer_list<kept::Fault> faults) : target_{"kept", body} {
    constexpr std::size_t kCount = 150;
    const input::Input nothing;
    for (std::size_t index = 0; index < kCount; ++index) {
      input::MutantSource source(nothing, index);
      input::Input made = runner().run(target_, source, kOptions).record();
      made.values.at(0).set_component(0, faults.begin()[index % faults.size()]);
      seeds_.emplace_back(std::move(made));
    }
  }

  std::vector<CaseResult> run(std::size_t batch_size, bool has_views) const {
    devices::RunOptions options = kOptions;
    options.has_views = has_views;
    SeedFeed feed(seeds_);
    runner().run(target_, feed, batch_size, options);
    return std::move(feed.results);
  }

 private:
  static harness::Runner& runner() {
    static harness::Devices& opened = open(DeviceChoice::gpu);
    return opened.instrumented();
  }

  harness::Target target_;
  std::vector<input::Seed> seeds_;
};

TEST_F(GpuOnly, CasesThatKeepMemoryFareAlikeWithViewsAndAlone) {
  const KeptMemory cases(kept::uses_all_kinds, {kept::kNone, kept::kKeepsCounter, kept::kOverrunsWorkspace,
                                                kept::kMisalignsWorkspace, kept::kOverrunsConstant});
  const std::array<std::vector<Kind>, kept::kFaults> planted{
      {{}, {Kind::mismatch}, {Kind::out_of_bounds}, {Kind::misaligned_access}, {Kind::out_of_bounds}}};
  const std::vector<CaseResult> alone = cases.run(1, /*has_views=*/false);
  for (std::size_t index = 0; index < alone.size(); ++index) {
    std::vector<Kind> kinds;
    for (const Finding& finding : alone[index].findings) kinds.push_back(finding.kind);
    ASSERT_EQ(kinds, planted.at(index % kept::kFaults)) << index << alone[index].error;
  }
  for (const std::size_t batch_size : {2, 23, 256}) {
    SCOPED_TRACE(fmt::format("batches of {}", batch_size));
    const std::vector<CaseResult> results = cases.run(batch_size, /*has_views=*/true);
    EXPECT_EQ(summaries_of(results), summaries_of(alone));
    for (std::size_t index = kept::kNone; index < alone.size(); index += kept::kFaults)
      EXPECT_EQ(features_of(results[index]), features_of(alone[index])) << index;
  }
  EXPECT_NE(summaries_of(cases.run(23, /*has_views=*/false)), summaries_of(alone)) << "the cases need no views";
}

TEST_F(GpuOnly, WithViewsAPieceOfAVariableKeepsItsBounds) {
  const KeptMemory cases(kept::uses_piece_of_variable, {kept::kNone, kept::kOverrunsWorkspace});
  const std::vector<CaseResult> alone = cases.run(1, /*has_views=*/false);
  EXPECT_TRUE(alone[0].is_clean());
  ASSERT_EQ(alone[1].findings.size(), 1);
  EXPECT_EQ(alone[1].findings[0].kind, Kind::out_of_bounds);
  EXPECT_EQ(summaries_of(cases.run(16, /*has_views=*/true)), summaries_of(alone));
}

TEST_F(GpuOnly, OnlyAnAsynchronousCopyOfKeptMemoryGivesUpViews) {
  const std::vector<CaseResult> results =
      KeptMemory(kept::copies_asynchronously, {kept::kNone, kept::kKeepsCounter}).run(16, /*has_views=*/true);
  for (std::size_t index = 0; index < results.size(); ++index) {
    const bool uses_workspace = index % 2 == 1;
    EXPECT_THAT(results[index].findings, testing::IsEmpty());
    EXPECT_EQ(results[index].error.empty(), !uses_workspace) << results[index].error;
    EXPECT_EQ(results[index].obstacles.shared_state.has_value(), uses_workspace);
  }
}

}  // namespace
}  // namespace warpdiff::test
