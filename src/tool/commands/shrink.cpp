#include "input/format/file_format.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "tool/workspace/inputs.hpp"
#include "tool/workspace/reruns.hpp"

namespace warpdiff::tool {
namespace {

// Returns the input's own verdict, unless the job failed.
std::optional<CaseResult> run_shrink_job(CommandContext& command, const protocol::Task& task) {
  TargetResult& result = command.result(task.target);
  Job job = command.make_job(Job::Command::shrink);
  job.tasks = {task};
  std::optional<CaseResult> verdict;
  const std::optional<std::string> failure = command.program().run(job, [&](Event event) {
    if (event.type == Event::Type::verdict) verdict = event.verdict;
    if (event.type == Event::Type::reproducer) prefer_saved(command, event.reproducer);
    command.receive(result, event);
  });
  if (failure) command.add_error(result, *failure);
  return failure ? std::nullopt : verdict;
}

}  // namespace

void shrink(CommandContext& command, const std::vector<std::string>& paths, const fs::path& copy) {
  const std::vector<Assignment> assignments = assign_inputs(command, paths);
  if (!copy.empty() && assignments.size() > 1)
    throw Error("-o takes the result of one input on one target, and there are {}", assignments.size());
  for (const Assignment& assignment : assignments) {
    TargetResult& result = command.result(assignment.task.target);
    const Stopwatch stopwatch;
    const std::optional<CaseResult> verdict = run_shrink_job(command, assignment.task);
    result.statistics.seconds += stopwatch.seconds();
    if (!verdict) continue;
    count_verdict(command, assignment, *verdict);

    std::vector<Reproducer> shrunk;
    for (const Finding& finding : verdict->findings) {
      if (const report::SavedFinding* saved = result.find(finding)) shrunk.push_back(saved->reproducer);
    }
    if (shrunk.empty() && verdict->error.empty()) {
      command.note(fmt::format("{} does not fail on {}: there is nothing to shrink", printable(assignment.task.path),
                               result.name));
    }
    if (!shrunk.empty() && !copy.empty())
      write_file(copy, input::encode(main_finding(shrunk, assignment.reproduces).input));
  }
  for (const Assignment& assignment : assignments) command.require_conclusive(command.result(assignment.task.target));
}

}  // namespace warpdiff::tool
