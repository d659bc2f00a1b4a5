#include "tool/workspace/reruns.hpp"

#include "input/format/file_format.hpp"
#include "input/values/simplicity.hpp"
#include "support/scratch_file.hpp"
#include "support/text.hpp"
#include "tool/workspace/inputs.hpp"

namespace warpdiff::tool {

void rerun(CommandContext& context, Reproducer& reproducer) {
  const bool is_slow = reproducer.finding.kind == Kind::hang || reproducer.finding.kind == Kind::host_crash;
  const std::string id = reproducer.id();
  reproducer.input.reproduces = id;  // so that it runs alone
  const ScratchFile file(input::encode(reproducer.input));
  const std::vector<Assignment> runs(is_slow ? 1 : kReruns,
                                     {.task = {.target = reproducer.input.target, .path = file.path()}});
  reproducer.reruns = reproducer.repeats = 0;
  run_assignments(context, runs, [&](const Assignment& /*assignment*/, const CaseResult& case_result) {
    ++reproducer.reruns;
    const Finding* shown = find_same_bug(case_result.findings, reproducer.finding);
    if (shown == nullptr) return;
    ++reproducer.repeats;
    if (reproducer.repeats > 1) return;
    reproducer.finding = *shown;
    reproducer.input = case_result.input;
    reproducer.input.reproduces = id;
  });
}

void prefer_saved(CommandContext& context, Reproducer& reproducer) {
  if (reproducer.stage != Reproducer::Stage::partly_shrunk) return;
  const std::string target = reproducer.input.target;
  const std::optional<input::Input> input = context.out().saved_input(target, reproducer.id());
  if (!input || !input::is_simpler(*input, reproducer.input)) return;
  Reproducer saved = reproducer;
  saved.input = *input;
  saved.stage = std::max(saved.stage, context.out().stage(target, saved.id()));
  rerun(context, saved);
  // The saved input may have been adapted to a target that has changed, so compare again.
  if (saved.repeats == 0 || !input::is_simpler(saved.input, reproducer.input)) return;
  context.note(fmt::format("shrinking did not finish; keeping {}, which is simpler and still fails",
                           printable(context.out().input_path(target, saved.id()).string())));
  reproducer = std::move(saved);
}

}  // namespace warpdiff::tool
