#include "tool/mutation/mutant_trials.hpp"

#include <gtest/gtest.h>

namespace warpdiff::mutation {
namespace {

using TrialOutcome = MutantTrials::Outcome;

class OneMutant : public testing::Test {
 protected:
  static protocol::TrialFinished passing(std::uint64_t steps = 1) { return {.has_planted = true, .most_steps = steps}; }
  static protocol::TrialFinished failing(Kind kind, std::uint64_t inputs_passed = 1) {
    return {.has_failed = true,
            .last = {.findings = {{.kind = kind}}},
            .inputs_passed = inputs_passed,
            .has_planted = true};
  }

  bool has_shortcuts() const { return trials_.next_job().warms_up; }

  MutantTrials trials_{{.settings = with_tight_limits({}, {}), .mutant = 7, .paths = {"corpus"}, .warms_up = true},
                       Settings{},
                       [](const input::Input& /*input*/) { return "found"; }};
};

TEST_F(OneMutant, IsKilledOnlyOnceTheUnchangedKernelsHavePassedTheInput) {
  trials_.take(failing(Kind::mismatch, /*inputs_passed=*/0));
  ASSERT_EQ(trials_.outcome(), TrialOutcome::open);
  EXPECT_EQ(trials_.next_job().mutant, 0);
  EXPECT_EQ(trials_.next_job().paths, std::vector<std::string>{"corpus"});
  trials_.take(passing());
  EXPECT_EQ(trials_.outcome(), TrialOutcome::killed);
  EXPECT_EQ(trials_.reason(), "mismatch");
}

TEST_F(OneMutant, IsNotKilledByABugOfTheUnchangedKernels) {
  for (int trial = 0; trial < 3; ++trial) trials_.take(failing(Kind::mismatch));
  ASSERT_EQ(trials_.outcome(), TrialOutcome::open);
  EXPECT_FALSE(has_shortcuts());
  trials_.take(failing(Kind::mismatch));
  EXPECT_EQ(trials_.outcome(), TrialOutcome::unchanged_kernels_fail);
}

TEST_F(OneMutant, IsNotKilledByTheTightLimitOnAnInputThatIsJustLong) {
  const std::uint32_t limit = trials_.next_job().settings.max_iterations;
  trials_.take(failing(Kind::hang));
  trials_.take(passing(limit - 1));
  ASSERT_EQ(trials_.outcome(), TrialOutcome::open);
  EXPECT_EQ(trials_.next_job().settings.max_iterations, kDefaultMaxIterations);
  EXPECT_EQ(trials_.next_job().paths.front(), "found");
  trials_.take(passing());
  EXPECT_EQ(trials_.outcome(), TrialOutcome::survived);
}

TEST_F(OneMutant, DoesNotSurviveUnlessItsKernelRan) {
  trials_.take({});
  ASSERT_EQ(trials_.outcome(), TrialOutcome::open);
  EXPECT_FALSE(has_shortcuts());
  trials_.take({});
  EXPECT_EQ(trials_.outcome(), TrialOutcome::unjudged);
}

TEST_F(OneMutant, IsNotKilledByWhatTheSimulatorCannotRun) {
  trials_.take({.has_failed = true, .last = {.error = "unsupported"}, .has_planted = true});
  EXPECT_EQ(trials_.outcome(), TrialOutcome::unjudged);
  EXPECT_EQ(trials_.reason(), "unsupported");
}

}  // namespace
}  // namespace warpdiff::mutation
