#include "tool/commands/shrink.hpp"

#include "input/format/file_format.hpp"
#include "input/values/simplicity.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"
#include "tool/workspace/inputs.hpp"
#include "tool/workspace/reruns.hpp"

namespace warpdiff::tool {
namespace {

// Saves the reproducer, and prints it unless it is about to be shrunk.
void keep_reproducer(CommandContext& context, TargetResult& result, Reproducer reproducer) {
  const report::Recorded recorded = context.record_finding(result, {.reproducer = reproducer});
  if (recorded.failure == nullptr) return;
  const bool is_shrunk = reproducer.stage != Reproducer::Stage::found;
  if (!recorded.is_new) {
    // Either it has now been shrunk, or another input has shown the same bug.
    Reproducer& kept = recorded.failure->reproducer;
    if (!is_shrunk || (kept.stage != Reproducer::Stage::found && !input::is_simpler(reproducer.input, kept.input)))
      return;
    reproducer.original = kept.original;
    reproducer.cases = kept.cases;
    kept = std::move(reproducer);
  }
  try {
    context.save(*recorded.failure, is_shrunk ? OutputFolder::Replace::input : OutputFolder::Replace::nothing);
  } catch (const Error& failure) {
    context.add_error(result, failure.what());  // the report and the JSON still have the input's values
  }
  if (is_shrunk) context.print(context.describe(*recorded.failure) + '\n');
}

// Returns the input's own result, unless the job failed.
std::optional<CaseResult> run_shrink_job(CommandContext& context, const protocol::Task& task) {
  TargetResult& result = context.result(task.target);
  std::optional<CaseResult> case_result;
  const std::optional<std::string> failure = context.program().run(context.shrink_job(task), [&](const Event& event) {
    if (const auto* finished = std::get_if<protocol::CaseFinished>(&event)) {
      case_result = finished->result;
    } else if (const auto* update = std::get_if<protocol::ReproducerUpdate>(&event)) {
      Reproducer reproducer = update->reproducer;
      prefer_saved(context, reproducer);
      keep_reproducer(context, result, std::move(reproducer));
    } else {
      context.receive(result, event);
    }
  });
  if (failure) context.add_error(result, *failure);
  return failure ? std::nullopt : case_result;
}

}  // namespace

void shrink(CommandContext& context, const std::vector<std::string>& paths, const fs::path& copy) {
  const std::vector<Assignment> assignments = assign_inputs(context, paths);
  if (!copy.empty() && assignments.size() > 1)
    throw Error("-o takes the result of one input on one target, and there are {}", assignments.size());
  for (const Assignment& assignment : assignments) {
    TargetResult& result = context.result(assignment.task.target);
    const Stopwatch stopwatch;
    const std::optional<CaseResult> case_result = run_shrink_job(context, assignment.task);
    result.statistics.seconds += stopwatch.seconds();
    if (!case_result) continue;
    count_case(context, assignment, *case_result);

    std::vector<Reproducer> shrunk;
    for (const Finding& finding : case_result->findings) {
      if (const report::SavedFinding* saved = result.find(finding)) shrunk.push_back(saved->reproducer);
    }
    if (shrunk.empty() && case_result->error.empty()) {
      context.note(fmt::format("{} does not fail on {}: there is nothing to shrink", printable(assignment.task.path),
                               result.name));
    }
    if (!shrunk.empty() && !copy.empty())
      write_file(copy, input::encode(main_finding(shrunk, assignment.reproduces).input));
  }
  for (const Assignment& assignment : assignments) context.require_conclusive(context.result(assignment.task.target));
}

}  // namespace warpdiff::tool
