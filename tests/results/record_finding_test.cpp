#include "results/report/record_finding.hpp"

#include <gtest/gtest.h>

namespace warpdiff::report {
namespace {

class RecordFinding : public testing::Test {
 protected:
  Recorded record(const Finding& finding, const std::string& path = "first") {
    return record_finding(result_, settings_, {.reproducer = {.finding = finding}, .input_path = path});
  }

  // How many suppressed findings, warnings and failures there are.
  using Counts = std::array<std::size_t, 3>;
  Counts counts() const { return {result_.suppressed.size(), result_.warnings.size(), result_.findings.size()}; }

  const Finding failure_{.kind = Kind::mismatch, .place = named_place("out")};
  const Finding warning_{.kind = Kind::data_race, .place = named_place("sum"), .is_warning = true};
  Settings settings_;
  TargetResult result_{.name = "scan"};
};

TEST_F(RecordFinding, AFailureIsEnteredOnceAndKeepsItsFirstInput) {
  const Recorded first = record(failure_);
  EXPECT_EQ(first.severity, Severity::failure);
  EXPECT_TRUE(first.is_new);
  const Recorded second = record(failure_, "second");
  EXPECT_FALSE(second.is_new);
  ASSERT_NE(second.failure, nullptr);
  EXPECT_EQ(second.failure->input_path, "first");
  EXPECT_EQ(counts(), (Counts{0, 0, 1}));
  EXPECT_EQ(result_.status(), kExitFindings);
}

TEST_F(RecordFinding, AWarningIsEnteredOnceAndLeavesTheTargetClean) {
  const Recorded first = record(warning_);
  EXPECT_EQ(first.severity, Severity::warning);
  EXPECT_TRUE(first.is_new);
  EXPECT_EQ(first.failure, nullptr);
  EXPECT_FALSE(record(warning_).is_new);
  EXPECT_EQ(counts(), (Counts{0, 1, 0}));
  EXPECT_EQ(result_.status(), kExitClean);
}

TEST_F(RecordFinding, UnderStrictAWarningIsAFailureToo) {
  settings_.strict = true;
  EXPECT_EQ(record_unless_failure(result_, settings_, warning_).severity, Severity::failure);
  EXPECT_EQ(counts(), (Counts{0, 1, 0}));
  EXPECT_TRUE(record(warning_).is_new);
  EXPECT_EQ(counts(), (Counts{0, 1, 1}));
}

TEST_F(RecordFinding, ASuppressionByIdOrByKindOverridesStrict) {
  settings_.strict = true;
  settings_.suppressions = {.disabled = {Kind::data_race}, .ids = {failure_.id("scan")}};
  for (const Finding& finding : {failure_, warning_, failure_})
    EXPECT_EQ(record(finding).severity, Severity::suppressed);
  EXPECT_EQ(counts(), (Counts{2, 0, 0}));
  EXPECT_EQ(severity_of(failure_, "another target", settings_), Severity::failure);
}

TEST_F(RecordFinding, AFailureCanBeLeftOut) {
  const Recorded recorded = record_unless_failure(result_, settings_, failure_);
  EXPECT_EQ(recorded.severity, Severity::failure);
  EXPECT_FALSE(recorded.is_new);
  EXPECT_EQ(counts(), (Counts{0, 0, 0}));
}

}  // namespace
}  // namespace warpdiff::report
