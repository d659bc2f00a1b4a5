#include <fmt/ranges.h>

#include "support/text.hpp"
#include "tool/output/replay_log.hpp"

namespace warpdiff::report {
namespace {

std::string escape_line(std::string_view line) { return markup_text(printable(line)); }

struct Totals {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
  double seconds = 0;

  void count(const ReplayedInput& input) {
    ++tests;
    seconds += input.seconds;
    if (!input.errors.empty()) {
      ++errors;
    } else if (!input.findings.empty() && !input.failed_as_expected) {
      ++failures;
    } else if (input.failed_as_expected || input.discarded) {
      ++skipped;
    }
  }

  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", tests, failures, errors, seconds);
  }
};

// The XML element inside a <testcase>. Empty if the input passed.
std::string outcome_of(const ReplayedInput& input) {
  std::string reports;
  for (const ShownFinding& shown : input.findings) reports += shown.report;
  if (!input.errors.empty()) {
    return fmt::format(R"(<error type="error" message="{}">{}</error>)", escape_line(input.errors.front()),
                       markup_text(fmt::format("{}\n{}", fmt::join(input.errors, "\n"), reports)));
  }
  if (input.is_cut_short) return R"(<skipped message="it is huge, and was cut short and not judged"/>)";
  if (input.findings.empty()) return input.discarded ? R"(<skipped message="the target discarded it"/>)" : "";
  const Finding& first = input.findings.front().finding;
  if (input.failed_as_expected)
    return fmt::format(R"(<skipped message="failed as expected: {}"/>)", first.id(input.task.target));
  return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", name_of(first.kind), escape_line(first.message),
                     markup_text(reports));
}

std::string suite_of(const std::string& name, const std::vector<std::string>& errors, const ReplayLog& log, Totals& all,
                     const std::string& unchecked = {}) {
  Totals totals;
  std::string cases;
  const auto add = [&](const ReplayedInput& input) {
    totals.count(input);
    all.count(input);
    const std::string outcome = outcome_of(input);
    cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}"{})", escape_line(name),
                         escape_line(input.task.path), input.seconds,
                         outcome.empty() ? "/>\n" : ">\n      " + outcome + "\n    </testcase>\n");
  };
  std::set<std::string> given;
  for (const ReplayedInput& input : log) {
    if (input.task.target != name) continue;
    add(input);
    given.insert(input.errors.begin(), input.errors.end());
  }
  std::size_t number = 0;
  for (const std::string& error : errors) {
    if (given.insert(error).second) add({.task = {name, fmt::format("error {}", ++number)}, .errors = {error}});
  }
  if (!unchecked.empty()) cases += fmt::format("    <system-out>{}</system-out>\n", markup_text(unchecked));
  return fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n{}  </testsuite>\n", escape_line(name),
                     totals.attributes(), totals.skipped, cases);
}

}  // namespace

std::string to_junit(const Results& results, const ReplayLog& log) {
  Totals totals;
  std::string suites = results.targets.empty() ? suite_of("warpdiff", results.errors, log, totals) : "";
  for (const TargetResult& result : results.targets)
    suites += suite_of(result.name, result.errors, log, totals, summarize_unchecked(result));
  return fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"warpdiff\" {}>\n{}</testsuites>\n",
                     totals.attributes(), suites);
}

}  // namespace warpdiff::report
