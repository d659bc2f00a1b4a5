// What came of each input of a replay, for the reports that CI systems read. docs/ci.md specifies them.
#pragma once

#include "results/protocol/jobs.hpp"
#include "results/report/results.hpp"

namespace warpdiff::report {

struct ShownFinding {
  Finding finding;
  std::string report;
};

struct ReplayedInput {
  protocol::Task task;
  double seconds = 0;
  std::vector<ShownFinding> findings;  // without warnings and suppressed ones
  std::vector<std::string> warning_ids;
  bool failed_as_expected = false;
  bool discarded = false;
  bool is_cut_short = false;
  std::vector<std::string> errors;  // with the same texts as in its TargetResult
};

using ReplayLog = std::vector<ReplayedInput>;

// A suite for each target, and a test case for each input and for each error that belongs to no input.
std::string to_junit(const Results& results, const ReplayLog& log);

// SARIF 2.1.0, with a result for each bug, however many inputs showed it.
std::string to_sarif(const Results& results, const ReplayLog& log, std::string_view tool_version);

}  // namespace warpdiff::report
