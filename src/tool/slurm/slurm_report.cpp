#include "support/text.hpp"
#include "tool/commands/merge.hpp"
#include "tool/commands/replay.hpp"
#include "tool/slurm/slurm.hpp"
#include "tool/slurm/task_progress.hpp"

namespace warpdiff::tool {
namespace {

// The ids come from the output folder, and not from the tasks' progress files: a task that was killed has saved its
// findings, but has not listed them.
void replay_findings(CommandContext& context, const std::string& target, report::ReplayLog& log) {
  std::vector<Assignment> assignments;
  for (const std::string& id : context.out().finding_ids(target))
    assignments.push_back({.task = {.target = target, .path = context.out().input_path(target, id)}});
  const auto on_case = [&](const Assignment& assignment, const ReplayedCase& replayed) {
    report_replayed_case(context, assignment, replayed, log);
  };
  run_replay_job(context, context.replay_job(), assignments, on_case, log_unusable(log));
}

void add_up_tasks(CommandContext& context, const SlurmOptions& slurm, TargetResult& result) {
  std::set<std::string> unseen;
  unsigned restarts = 0;
  result.statistics = {};  // count the tasks' searches, and not this job's replays
  result.statistics.is_sum_of_reports = true;
  for (unsigned task = 0; task < slurm.tasks; ++task) {
    const TaskProgress progress = TaskProgress::load(slurm.folder, task, result.name);
    const std::string log = slurm.folder / fmt::format("task-{}.log", task);
    if (!progress.is_finished) {
      context.add_error(result,
                        fmt::format("task {} ended unfinished, after {:.1f} s: see {}", task, progress.seconds, log));
    } else if (!progress.error.empty()) {
      context.add_error(result, fmt::format("task {}: {}", task, progress.error));
    }
    if (progress.device) result.device = progress.device;
    result.statistics.cases += progress.cases;
    result.statistics.discarded += progress.discarded;
    result.statistics.seconds += progress.seconds;
    for (const UncheckedCount& one : progress.unchecked) {
      result.statistics.add_unchecked(one);
      if (one.what.reason == kCutShortReason) result.statistics.cut_short += one.cases();
    }
    restarts += std::max(progress.starts, 1U) - 1;
    unseen.insert(progress.findings.begin(), progress.findings.end());
  }
  for (const report::SavedFinding& saved : result.findings) unseen.erase(saved.reproducer.finding.id(result.name));
  for (const std::string& id : unseen) {
    context.add_error(result, fmt::format("a task found {}, which did not show again: see {}", id,
                                          context.out().input_path(result.name, id).parent_path().string()));
  }
  context.print(fmt::format("{}: {}, {}\n", result.name, count_of(slurm.tasks, "task"), count_of(restarts, "restart")));
}

}  // namespace

void report_slurm_campaign(CommandContext& context, const SlurmOptions& slurm, const fs::path& into,
                           report::ReplayLog& log) {
  const std::vector<std::string> targets = context.program().select(context.options().targets);
  bool has_corpus = false;  // targets that fail on their first case have none
  for (const std::string& target : targets) {
    replay_findings(context, target, log);
    has_corpus |= !context.out().corpus_files(target).empty();
  }
  std::optional<std::string> failure;
  try {
    if (has_corpus) merge_corpus(context, {context.options().out}, into, log);
  } catch (const Error& cause) {
    failure = cause.what();
  }
  for (const std::string& target : targets) add_up_tasks(context, slurm, context.result(target));
  if (failure) throw Error("cannot merge the corpus: {}", *failure);
}

}  // namespace warpdiff::tool
