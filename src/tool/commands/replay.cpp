#include "tool/commands/replay.hpp"

#include <map>

#include "results/report/replay_check.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

class ExpectedFailures {
 public:
  explicit ExpectedFailures(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      if (!fs::exists(path)) throw Error("--expect-failure {}: no such file or folder", path);
      unmatched_[fs::canonical(path)] = path;
      all_.insert(fs::canonical(path));
    }
  }

  bool match(const fs::path& file) {
    if (all_.empty()) return false;
    bool is_matched = false;
    std::error_code unreadable;
    for (fs::path path = fs::canonical(file, unreadable); path.has_relative_path(); path = path.parent_path()) {
      is_matched |= all_.contains(path);
      unmatched_.erase(path);
    }
    return is_matched;
  }

  void require_all_matched() const {
    if (!unmatched_.empty()) throw Error("--expect-failure {} matches no input that ran", unmatched_.begin()->second);
  }

 private:
  std::set<fs::path> all_;
  std::map<fs::path, std::string> unmatched_;
};

// Compares only the kinds, since an id changes when its line is edited.
bool shows_its_bug(const Assignment& assignment, const std::vector<report::ShownFinding>& findings) {
  return std::any_of(findings.begin(), findings.end(), [&](const report::ShownFinding& shown) {
    return assignment.reproduces.empty() || assignment.reproduces.starts_with(name_of(shown.finding.kind));
  });
}

std::vector<report::ShownFinding> failures_of(CommandContext& context, const Assignment& assignment,
                                              const CaseResult& case_result) {
  std::vector<report::ShownFinding> failures;
  for (const Finding& finding : context.failures_among(context.result(assignment.task.target), case_result.findings)) {
    const report::SavedFinding saved{
        .reproducer = {.finding = finding, .input = case_result.input, .original = case_result.input},
        .input_path = assignment.task.path};
    failures.push_back({.finding = finding, .report = context.describe(saved, assignment.options)});
  }
  return failures;
}

void add_finding(CommandContext& context, const protocol::Task& task, const report::ShownFinding& shown,
                 const input::Input& input) {
  TargetResult& result = context.result(task.target);
  const report::Recorded recorded = context.record_finding(
      result, {.reproducer = {.finding = shown.finding, .input = input, .original = input}, .input_path = task.path});
  if (recorded.is_new) return context.print(shown.report + '\n');
  ++recorded.failure->input_count;
  if (!context.options().names_repeats) return;
  context.print(fmt::format("{} in {} again: {}\n", shown.finding.id(result.name), result.name, printable(task.path)));
}

}  // namespace

bool report_replayed_case(CommandContext& context, const Assignment& assignment, const ReplayedCase& replayed,
                          report::ReplayLog& log, bool must_fail) {
  const CaseResult& case_result = replayed.result;
  const protocol::Task& task = assignment.task;
  TargetResult& result = context.result(task.target);
  const std::size_t earlier_errors = result.errors.size();
  report::ReplayedInput input{.task = task,
                              .seconds = replayed.seconds,
                              .findings = failures_of(context, assignment, case_result),
                              .discarded = case_result.discarded,
                              .is_cut_short = case_result.is_cut_short};
  for (const Finding& finding : case_result.findings) {
    if (finding.is_warning) input.warning_ids.push_back(finding.id(task.target));
  }
  input.failed_as_expected = must_fail && shows_its_bug(assignment, input.findings);
  for (const report::ShownFinding& shown : input.findings) {
    if (!input.failed_as_expected) {
      add_finding(context, task, shown, case_result.input);
    } else {
      context.print(
          fmt::format("{} in {} as expected: {}\n", shown.finding.id(task.target), task.target, printable(task.path)));
    }
  }
  count_case(context, assignment, case_result);
  if (input.failed_as_expected) ++result.statistics.reproducers;  // it may fail before any launch
  if (must_fail && !input.failed_as_expected && case_result.error.empty()) {
    const std::string outcome = input.findings.empty()
                                    ? "does not"
                                    : "fails only with a different kind of finding from " + assignment.reproduces;
    context.add_error(result, fmt::format("{}: expected to fail, but {}; if the bug is fixed, stop expecting it",
                                          task.path, outcome));
  }
  input.errors.assign(result.errors.begin() + static_cast<std::ptrdiff_t>(earlier_errors), result.errors.end());
  log.push_back(std::move(input));
  return log.back().findings.empty() && log.back().errors.empty() && case_result.error.empty();
}

OnUnusable log_unusable(report::ReplayLog& log) {
  return [&log](const protocol::Task& task, const std::string& error) {
    log.push_back({.task = task, .errors = {error}});
  };
}

void replay(CommandContext& context, const std::vector<std::string>& paths,
            const std::vector<std::string>& expected_failures, report::ReplayLog& log) {
  ExpectedFailures expected(expected_failures);
  const std::vector<Assignment> assignments = assign_inputs(context, paths, log_unusable(log));
  std::map<std::string, report::ReplayCheck> checks;
  const auto on_case = [&](const Assignment& assignment, const ReplayedCase& replayed) {
    const protocol::Task& task = assignment.task;
    checks[task.target].count(task.path, replayed.result, [&] { return context.load_input(task.path).saved(); });
    report_replayed_case(context, assignment, replayed, log, expected.match(assignment.task.path));
  };
  run_replay_job(context, context.replay_job(), assignments, on_case, log_unusable(log));
  for (const Assignment& assignment : assignments) context.require_conclusive(context.result(assignment.task.target));
  for (const auto& [target, check] : checks) {
    TargetResult& result = context.result(target);
    const std::string why = check.why_inconclusive();
    if (why.empty()) continue;
    if (result.status() == kExitClean) {
      context.add_error(result, why);
    } else {
      context.note(fmt::format("{}: {}", target, why));
    }
  }
  expected.require_all_matched();
}

}  // namespace warpdiff::tool
