#include "tool/commands/merge_sources.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "results/report/replay_check.hpp"
#include "tool/workspace/inputs.hpp"

namespace warpdiff::tool {
namespace {

// A warning counts too if it is what the input was saved for, as under --strict.
bool still_fails(const CaseResult& result, const std::string& target, const std::string& id) {
  return result.silenced || std::any_of(result.findings.begin(), result.findings.end(), [&](const Finding& finding) {
           return !finding.is_warning || finding.has_id(id, target);
         });
}

// The others get a note and no finding, since the campaign has reported them.
std::vector<fs::path> mended_reproducers(CommandContext& context, const OutputFolder& folder,
                                         const std::string& target) {
  std::vector<Assignment> assignments;
  for (const fs::path& finding : folder.findings()) {
    if (finding.parent_path().filename() == target)
      assignments.push_back({.task = {.target = target, .path = finding / "input"}, .reproduces = finding.filename()});
  }
  std::vector<fs::path> mended;
  run_assignments(context, assignments, [&](const Assignment& assignment, const CaseResult& result) {
    const std::string why = why_not_mended(result, target, assignment.reproduces);
    if (why.empty()) {
      mended.emplace_back(assignment.task.path);
    } else {
      context.note(fmt::format("{} is not merged, since {}", assignment.task.path, why));
    }
  });
  return mended;
}

}  // namespace

std::string why_not_mended(const CaseResult& result, const std::string& target, const std::string& id) {
  if (!result.error.empty()) return "it cannot be run: " + result.error;
  if (still_fails(result, target, id)) return "it still fails; merge again when its bug is fixed";
  if (result.is_cut_short) return "it is huge, and was cut short and not judged";
  const std::string why = report::why_stale(result, id);
  return why.empty() ? "" : "it is stale: " + why;
}

void find_inputs(CommandContext& context, const fs::path& source, const std::vector<std::string>& targets,
                 PathsByTarget& offered) {
  if (!fs::is_directory(source)) throw Error("cannot merge {}: no such folder", source.string());
  const OutputFolder output(source);
  const fs::path root = output.exists() ? source / "corpus" : source;
  bool has_inputs = false;
  for (const std::string& target : targets) {
    std::vector<fs::path> paths;
    if (output.exists()) paths = mended_reproducers(context, output, target);
    if (fs::is_directory(root / target) && !list_files(root / target).empty()) paths.push_back(root / target);
    for (const fs::path& path : paths) offered[target].push_back(path);
    has_inputs |= !paths.empty();
  }
  if (has_inputs) return;
  if (output.exists()) throw Error("{} has no corpus to merge: no case has passed there yet", source.string());
  throw Error("{} has no inputs in a folder named after a target: {}", root.string(), fmt::join(targets, ", "));
}

}  // namespace warpdiff::tool
