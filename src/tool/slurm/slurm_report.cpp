#include "support/text.hpp"
#include "tool/commands/merge.hpp"
#include "tool/commands/replay.hpp"
#include "tool/slurm/slurm.hpp"
#include "tool/slurm/slurm_ledger.hpp"

namespace warpdiff::tool {
namespace {

// From the folder, not from the ledgers: a task that was killed has saved its findings, but not listed them.
void replay_findings(CommandContext& command, const std::string& target, report::ReplayLog& log) {
  std::vector<Assignment> assignments;
  for (const std::string& id : command.out().finding_ids(target))
    assignments.push_back({{target, command.out().input_path(target, id)}});
  const auto judge = [&](const Assignment& assignment, const Event& event) {
    judge_input(command, assignment, event, log);
  };
  run_replay_job(command, command.make_job(Job::Command::replay), assignments, judge, log_unusable(log));
}

void add_up_tasks(CommandContext& command, const SlurmOptions& slurm, TargetResult& result) {
  std::set<std::string> unseen;
  unsigned restarts = 0;
  result.statistics = {};  // the search's, not this job's
  for (unsigned task = 0; task < slurm.tasks; ++task) {
    const Ledger ledger = Ledger::load(slurm.folder, task, result.name);
    const std::string log = slurm.folder / fmt::format("task-{}.log", task);
    if (!ledger.is_finished) {
      command.add_error(result,
                        fmt::format("task {} ended unfinished, after {:.1f} s: see {}", task, ledger.seconds, log));
    } else if (!ledger.error.empty()) {
      command.add_error(result, fmt::format("task {}: {}", task, ledger.error));
    }
    if (!ledger.device.empty()) result.device = ledger.device;
    result.statistics.cases += ledger.cases;
    result.statistics.discarded += ledger.discarded;
    result.statistics.seconds += ledger.seconds;
    restarts += std::max(ledger.starts, 1U) - 1;
    unseen.insert(ledger.findings.begin(), ledger.findings.end());
  }
  for (const report::SavedFinding& saved : result.findings) unseen.erase(saved.reproducer.finding.id(result.name));
  for (const std::string& id : unseen) {
    command.add_error(result, fmt::format("a task found {}, which did not show again: see {}", id,
                                          command.out().input_path(result.name, id).parent_path().string()));
  }
  command.print(fmt::format("{}: {}, {}\n", result.name, count_of(slurm.tasks, "task"), count_of(restarts, "restart")));
}

}  // namespace

void report_slurm_campaign(CommandContext& command, const SlurmOptions& slurm, const fs::path& into,
                           report::ReplayLog& log) {
  const std::vector<std::string> targets = command.program().select(command.options().targets);
  const fs::path corpus = command.options().out / "corpus";
  bool has_corpus = false;  // targets that fail on their first case have none
  for (const std::string& target : targets) {
    replay_findings(command, target, log);
    has_corpus |= !command.out().corpus_files(target).empty();
  }
  std::optional<std::string> failure;
  try {
    if (has_corpus) merge_corpus(command, {corpus}, into, log);
  } catch (const Error& cause) {
    failure = cause.what();
  }
  for (const std::string& target : targets) add_up_tasks(command, slurm, command.result(target));
  if (failure) throw Error("cannot merge the corpus: {}", *failure);
}

}  // namespace warpdiff::tool
