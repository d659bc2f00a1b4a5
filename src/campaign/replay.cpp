#include "campaign/inputs.hpp"
#include "support/text.hpp"

namespace warpdiff::campaign {

void replay(Command& command, const std::vector<std::string>& paths) {
  const std::vector<Assignment> assignments = assign_inputs(command, paths);
  run_assignments(command, assignments, [&](const Assignment& assignment, const protocol::Verdict& verdict) {
    TargetResult& result = command.result(assignment.task.target);
    for (const Finding& finding : verdict.findings) {
      if (command.options().settings.suppressions.covers(finding, result.name)) {
        Command::add_suppressed(result, finding);
        continue;
      }
      if (finding.is_warning) command.add_warning(result, finding);
      if (finding.is_warning && !command.options().settings.strict) continue;
      if (report::SavedFinding* known = result.find(finding)) {
        ++known->input_count;
        command.print(
            fmt::format("{} in {} again: {}\n", finding.id(result.name), result.name, printable(assignment.task.path)));
      } else {
        result.findings.push_back({{finding, verdict.input, verdict.input}, assignment.task.path});
        command.print(command.describe(result.findings.back(), assignment.options) + '\n');
      }
    }
    count_verdict(command, assignment, verdict);
  });
  for (const Assignment& assignment : assignments) command.require_conclusive(command.result(assignment.task.target));
}

}  // namespace warpdiff::campaign
