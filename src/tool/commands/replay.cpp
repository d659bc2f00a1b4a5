#include "tool/commands/replay.hpp"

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
    if (!unmatched_.empty())
      throw Error("--expect-failure {} is none of the inputs that ran", unmatched_.begin()->second);
  }

 private:
  std::set<fs::path> all_;
  std::map<fs::path, std::string> unmatched_;
};

// By kind, since an id changes when its line is edited.
bool shows_its_bug(const Assignment& assignment, const std::vector<report::ShownFinding>& findings) {
  return std::any_of(findings.begin(), findings.end(), [&](const report::ShownFinding& shown) {
    return assignment.reproduces.empty() || assignment.reproduces.starts_with(name_of(shown.finding.kind));
  });
}

std::vector<report::ShownFinding> failures_of(CommandContext& command, const Assignment& assignment,
                                              const CaseResult& verdict) {
  std::vector<report::ShownFinding> failures;
  for (const Finding& finding : command.sort_out(command.result(assignment.task.target), verdict.findings)) {
    const report::SavedFinding saved{{finding, verdict.input, verdict.input}, assignment.task.path};
    failures.push_back({finding, command.describe(saved, assignment.options)});
  }
  return failures;
}

void add_finding(CommandContext& command, const protocol::Task& task, const report::ShownFinding& shown,
                 const input::Input& input) {
  TargetResult& result = command.result(task.target);
  if (report::SavedFinding* known = result.find(shown.finding)) {
    ++known->input_count;
    if (!command.options().names_repeats) return;
    command.print(
        fmt::format("{} in {} again: {}\n", shown.finding.id(result.name), result.name, printable(task.path)));
  } else {
    result.findings.push_back({{shown.finding, input, input}, task.path});
    command.print(shown.report + '\n');
  }
}

}  // namespace

bool judge_input(CommandContext& command, const Assignment& assignment, const Event& event, report::ReplayLog& log,
                 bool must_fail) {
  const CaseResult& verdict = event.verdict;
  const protocol::Task& task = assignment.task;
  TargetResult& result = command.result(task.target);
  const std::size_t earlier_errors = result.errors.size();
  report::ReplayedInput input{.task = task,
                              .seconds = event.statistics.seconds,
                              .findings = failures_of(command, assignment, verdict),
                              .discarded = verdict.discarded};
  input.failed_as_expected = must_fail && shows_its_bug(assignment, input.findings);
  for (const report::ShownFinding& shown : input.findings) {
    if (!input.failed_as_expected) {
      add_finding(command, task, shown, verdict.input);
    } else {
      command.print(
          fmt::format("{} in {} as expected: {}\n", shown.finding.id(task.target), task.target, printable(task.path)));
    }
  }
  count_verdict(command, assignment, verdict);
  if (input.failed_as_expected) ++result.statistics.reproducers;  // it may fail before any launch
  if (must_fail && !input.failed_as_expected && verdict.error.empty()) {
    const std::string outcome =
        input.findings.empty() ? "does not" : "only with another kind than " + assignment.reproduces;
    command.add_error(result, fmt::format("{}: expected to fail, but {}; if the bug is mended, stop expecting it",
                                          task.path, outcome));
  }
  input.errors.assign(result.errors.begin() + static_cast<std::ptrdiff_t>(earlier_errors), result.errors.end());
  log.push_back(std::move(input));
  return log.back().findings.empty() && log.back().errors.empty() && verdict.error.empty();
}

OnUnusable log_unusable(report::ReplayLog& log) {
  return [&log](const protocol::Task& task, const std::string& error) {
    log.push_back({.task = task, .errors = {error}});
  };
}

void replay(CommandContext& command, const std::vector<std::string>& paths,
            const std::vector<std::string>& expected_failures, report::ReplayLog& log) {
  ExpectedFailures expected(expected_failures);
  const std::vector<Assignment> assignments = assign_inputs(command, paths, log_unusable(log));
  const auto judge = [&](const Assignment& assignment, const Event& event) {
    judge_input(command, assignment, event, log, expected.match(assignment.task.path));
  };
  run_replay_job(command, command.make_job(Job::Command::replay), assignments, judge, log_unusable(log));
  for (const Assignment& assignment : assignments) command.require_conclusive(command.result(assignment.task.target));
  expected.require_all_matched();
}

}  // namespace warpdiff::tool
