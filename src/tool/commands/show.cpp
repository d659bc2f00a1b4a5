#include "input/format/seed.hpp"
#include "results/report/text_report.hpp"
#include "support/text.hpp"
#include "tool/workspace/inputs.hpp"

namespace warpdiff::tool {
namespace {

void print_input(const CommandContext& command, const std::string& path, const input::Input& input) {
  if (command.options().json) return fmt::print("{}", report::to_json(input));
  const std::string reproduces = input.reproduces.empty() ? "" : ", reproducer of " + printable(input.reproduces);
  fmt::print("{}: target {}{}\n{}", printable(path), printable(input.target), reproduces,
             report::describe_values(input, SIZE_MAX));
}

}  // namespace

void show(CommandContext& command, const std::vector<std::string>& paths) {
  std::string previous_path;
  for (const Assignment& assignment : assign_inputs(command, paths)) {
    const std::string& path = assignment.task.path;
    if (std::exchange(previous_path, path) == path) continue;  // the same file on a further target
    const input::Seed seed = command.load_input(path);
    if (seed.saved().target == assignment.task.target) {
      print_input(command, path, seed.saved());
      continue;
    }
    // Only a run tells what the target makes of it. What goes wrong after the first launch is not about the values.
    run_assignments(command, {assignment}, [&](const Assignment&, const CaseResult& verdict) {
      if (verdict.error.empty() || (verdict.launches > 0 && !verdict.adapted))
        return print_input(command, path, verdict.input);
      command.add_error(command.result(assignment.task.target), path + ": " + verdict.error);
    });
  }
}

}  // namespace warpdiff::tool
