#include "tool/workspace/inputs.hpp"

#include "input/format/seed.hpp"
#include "results/report/text_report.hpp"
#include "support/stopwatch.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

bool is_target(const Program& program, const std::string& name) {
  return std::find(program.targets().begin(), program.targets().end(), name) != program.targets().end();
}

// For a file that names no target.
std::vector<std::string> targets_by_position(const CommandContext& command, const fs::path& file) {
  if (command.options().targets.empty()) {
    const fs::path folder = fs::absolute(file).lexically_normal().parent_path();
    const bool is_in_findings = folder.parent_path().parent_path().filename() == "findings";
    const std::string name = (is_in_findings ? folder.parent_path() : folder).filename();
    if (is_target(command.program(), name)) return {name};
  }
  return command.program().select(command.options().targets);
}

void assign_file(CommandContext& command, const fs::path& file, std::vector<Assignment>& assignments) {
  const input::Seed seed = command.load_input(file);
  const bool is_raw = seed.form() == input::Seed::Form::raw;
  if (is_raw && !command.options().raw && !(command.options().takes_raw_crashes && is_libfuzzer_artifact(file))) {
    throw Error("{}: neither a saved input nor a .json file; with --raw, its bytes become the first string or array",
                file.string());
  }
  const std::string& named = seed.saved().target;
  const bool goes_by_name = !named.empty() && command.options().targets.empty();
  if (goes_by_name && !is_target(command.program(), named)) {
    throw Error("{}: it is for the target {}, which {} lacks; --target runs it on another", file.string(), quote(named),
                command.program().name());
  }
  for (const std::string& target : goes_by_name ? std::vector{named} : targets_by_position(command, file)) {
    const bool needs_name = target != named && (!named.empty() || command.program().targets().size() > 1);
    assignments.push_back({{target, file},
                           seed.saved().reproduces,
                           (needs_name ? " --target " + target : "") + (is_raw ? " --raw" : ""),
                           named.empty() ? target : named});
  }
}

void refuse_file(CommandContext& command, const fs::path& path, const std::string& why, const OnUnusable& on_unusable) {
  for (const std::string& target : targets_by_position(command, path)) {
    command.result(target).errors.push_back(why);
    if (on_unusable) on_unusable({target, path}, why);
  }
  fmt::print(stderr, "warpdiff: error: {}\n", printable(why));
}

void pass_on_news(CommandContext& command, const Event& event) {
  if (event.type == Event::Type::note) command.note(event.text);
  if (event.type == Event::Type::footprints) command.footprints().add(event.footprints);
}

void note_empty_corpora(CommandContext& command, const fs::path& root) {
  for (const std::string& target : command.program().select(command.options().targets)) {
    if (fs::is_directory(root / target) && list_files(root / target).empty())
      command.note(printable((root / target).string()) + " is empty, so nothing there is replayed");
  }
}

// An output folder keeps a report beside each input.
bool is_finding_report(const fs::path& file) {
  return file.filename() == "report.txt" && fs::exists(file.parent_path() / "input") &&
         fs::exists(file.parent_path() / "original");
}

}  // namespace

bool is_libfuzzer_artifact(const fs::path& file) {
  constexpr std::array<std::string_view, 5> kPrefixes{"crash-", "timeout-", "oom-", "leak-", "minimized-"};
  const std::string name = file.filename();
  return std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::vector<Assignment> assign_inputs(CommandContext& command, const std::vector<std::string>& paths,
                                      const OnUnusable& on_unusable) {
  for (const std::string& target : command.options().targets)
    command.result(command.program().select({target}).front());
  std::vector<Assignment> assignments;
  const auto or_error = [&](const fs::path& path, auto attempt) {
    try {
      attempt();
    } catch (const Error& failure) {
      refuse_file(command, path, failure.what(), on_unusable);
    }
  };
  for (const std::string& path : paths) {
    or_error(path, [&] {
      const std::vector<fs::path> files = list_files(path);
      if (files.empty()) throw Error("{}: the folder has no inputs", path);
      note_empty_corpora(command, path);
      for (const fs::path& file : files) {
        if (file == path || !is_finding_report(file)) or_error(file, [&] { assign_file(command, file, assignments); });
      }
    });
  }
  return assignments;
}

void count_verdict(CommandContext& command, const Assignment& assignment, const CaseResult& verdict) {
  TargetResult& result = command.result(assignment.task.target);
  const std::string& path = assignment.task.path;
  if (!verdict.error.empty()) return command.add_error(result, path + ": " + verdict.error);
  result.statistics.count(verdict);
  result.adapted += verdict.adapted ? 1 : 0;
  const bool passes = std::all_of(verdict.findings.begin(), verdict.findings.end(), [&](const Finding& finding) {
    return !command.options().settings.fails_on(finding, result.name);
  });
  if (!passes || assignment.reproduces.empty()) return;
  ++result.statistics.reproducers;
  if (verdict.adapted || verdict.discarded)
    command.add_error(result, fmt::format("{}: {}", path, report::kStaleReproducer));
}

void run_assignments(CommandContext& command, const std::vector<Assignment>& assignments,
                     const std::function<void(const Assignment&, const CaseResult&)>& receive) {
  const auto pass_on = [&](const Assignment& assignment, const Event& event) { receive(assignment, event.verdict); };
  run_replay_job(command, command.make_job(Job::Command::replay), assignments, pass_on, {});
}

void run_replay_job(CommandContext& command, Job job, const std::vector<Assignment>& assignments,
                    const std::function<void(const Assignment&, const Event&)>& receive,
                    const OnUnusable& on_unusable) {
  for (std::size_t next = 0; next < assignments.size();) {
    job.tasks.clear();
    for (const Assignment& assignment : std::span(assignments).subspan(next)) job.tasks.push_back(assignment.task);
    std::string device;
    bool has_said_why = false;  // that the process ends
    Stopwatch stopwatch;
    const std::optional<std::string> failure = command.program().run(job, [&](Event event) {
      pass_on_news(command, event);
      if (event.type == Event::Type::device) device = event.text, stopwatch = {};
      // The tasks are still at hand, so the next job only has to run them one at a time.
      if (event.type == Event::Type::suspects) has_said_why = std::exchange(job.may_batch, false);
      if (event.type != Event::Type::verdict || next == assignments.size()) return;
      const Assignment& assignment = assignments[next++];
      TargetResult& result = command.result(assignment.task.target);
      result.device = device;
      event.statistics.seconds = std::exchange(stopwatch, {}).seconds();
      result.statistics.seconds += event.statistics.seconds;
      has_said_why = event.verdict.is_fatal;
      receive(assignment, event);
    });
    if (!failure || has_said_why || next == assignments.size()) continue;
    if (device.empty()) {  // then no input would fare better
      for (const Assignment& assignment : std::span(assignments).subspan(next))
        command.add_error(command.result(assignment.task.target), *failure);
      return;
    }
    const protocol::Task& task = assignments[next++].task;
    const std::string error = task.path + ": " + *failure;
    command.add_error(command.result(task.target), error);
    if (on_unusable) on_unusable(task, error);
  }
}

}  // namespace warpdiff::tool
