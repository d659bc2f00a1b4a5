#include <fmt/ranges.h>

#include "input/format/file_format.hpp"
#include "support/text.hpp"
#include "tool/arguments/arguments.hpp"
#include "tool/build/builder.hpp"
#include "tool/commands/doctor.hpp"
#include "tool/commands/merge.hpp"
#include "tool/commands/replay.hpp"
#include "tool/commands/report.hpp"
#include "tool/commands/run.hpp"
#include "tool/commands/show.hpp"
#include "tool/commands/shrink.hpp"
#include "tool/commands/starter.hpp"
#include "tool/export/export.hpp"
#include "tool/output/bug_table.hpp"
#include "tool/workspace/python_program.hpp"
#include "tool/workspace/report_file.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

using Subcommand = Arguments::Subcommand;
using Part = SlurmOptions::Part;

// A cached program runs only on this machine, unless it goes to a cluster.
Architectures architectures_of(const Arguments& arguments) {
  const bool is_portable = arguments.command == Subcommand::build || arguments.command == Subcommand::slurm;
  return is_portable ? portable_architectures(arguments.options.settings)
                     : architectures_in_use(arguments.options.settings);
}

fs::path executable_of(const Arguments& arguments) {
  const std::string& name = arguments.program;
  if (is_python_program(name)) {
    if (!arguments.options.sanitizers.empty()) throw Error("--sanitize needs a .cu file, and {} is Python", name);
    if (arguments.command == Subcommand::run) throw Error("warpdiff run takes no Python file: write a target");
    return name;
  }
  if (arguments.slurm.part != Part::submit) return arguments.slurm.program();
  if (fs::path(name).extension() == ".cu")
    return cached_program(name, arguments.options.sanitizers, arguments.options.nvcc_flags,
                          architectures_of(arguments));
  if (!arguments.options.sanitizers.empty())
    throw Error("--sanitize needs a .cu file, and {} is built already: give it to warpdiff build", name);
  return name;
}

// A --debug-program is checked at once. Without one, a -G build is made when it is first needed.
triage::DebugProgram debug_program_of(const Arguments& arguments) {
  const auto program = std::make_shared<std::optional<Program>>();
  if (!arguments.debug_program.empty()) program->emplace(arguments.debug_program, arguments.debug_program);
  return [&arguments, program]() -> const Program& {
    if (*program) return **program;
    if (is_python_program(arguments.program)) throw Error("a Python program has none");
    if (fs::path(arguments.program).extension() != ".cu") throw Error("give one with --debug-program");
    std::vector<std::string> flags = arguments.options.nvcc_flags;
    flags.emplace_back("-G");
    return program->emplace(cached_program(arguments.program, {}, flags, architectures_of(arguments)),
                            arguments.program);
  };
}

void list(const Program& program, const Options& options) {
  const std::vector<std::string> names = program.select(options.targets);
  fmt::print("{}", options.json ? report::names_to_json(names) : fmt::format("{}\n", fmt::join(names, "\n")));
}

// A variable is easily forgotten, and the other targets would seem to have been covered.
void note_target_from_environment(CommandContext& context, Subcommand command) {
  const bool covers_all_targets = command == Subcommand::fuzz || command == Subcommand::merge ||
                                  command == Subcommand::slurm || command == Subcommand::report ||
                                  command == Subcommand::mutate;
  if (!covers_all_targets || !context.options().is_target_from_environment || context.program().targets().size() == 1)
    return;
  context.note(fmt::format("WARPDIFF_TARGET leaves out every target but {}", context.options().targets.front()));
}

void run(const Arguments& arguments, report::Results& results, report::ReplayLog& log, mutation::Scores& scores) {
  if (arguments.command == Subcommand::build)
    return build_program(arguments.paths, arguments.output, arguments.options.nvcc_flags, arguments.options.sanitizers,
                         architectures_of(arguments));
  if (arguments.command == Subcommand::doctor) return run_doctor();
  if (arguments.command == Subcommand::new_target)
    return fmt::print("{}", next_steps(arguments.paths.front(), write_starter(arguments.paths.front(), {})));
  results.suppressions = arguments.options.settings.suppressions;
  const fs::path executable = executable_of(arguments);
  if (arguments.command == Subcommand::run)
    return run_whole_program({.executable = executable, .name = arguments.program, .arguments = arguments.passed_on},
                             arguments.options, results);
  const Program program(executable, arguments.program);
  CommandContext context(program, arguments.options, results);
  note_target_from_environment(context, arguments.command);
  const std::vector<std::string>& paths = arguments.paths;
  const SlurmOptions& slurm = arguments.slurm;
  switch (arguments.command) {
    case Subcommand::list: return list(program, arguments.options);
    case Subcommand::show: return show(context, paths);
    case Subcommand::fuzz: fuzz(context, arguments.fuzz); break;
    case Subcommand::replay: replay(context, paths, arguments.expected_failures, log); break;
    case Subcommand::shrink: shrink(context, paths, arguments.output); break;
    case Subcommand::triage:
      triage::triage(context, paths, {.debug_program = debug_program_of(arguments)});
      return context.print(report::as_table(report::bug_rows(results)) + '\n' + report::summarize(results));
    case Subcommand::export_input:
      return exporting::export_input(
          context, paths, arguments.wants_gtest ? exporting::Form::gtest : exporting::Form::program, arguments.output);
    case Subcommand::report:
      html::write_report(context, {.folder = paths.front(), .page = arguments.output, .lcov = arguments.lcov},
                         debug_program_of(arguments));
      for (report::TargetResult& result : results.targets)
        result.findings.clear();  // earlier findings must not set this command's exit status
      return;
    case Subcommand::mutate: return mutation::mutate(context, arguments.fuzz, arguments.mutate, scores);
    case Subcommand::merge: merge_corpus(context, {paths.begin(), paths.end()}, arguments.output, log); break;
    case Subcommand::slurm:
      if (slurm.part == Part::search) return run_slurm_task(context, arguments.fuzz, slurm);
      if (slurm.part == Part::submit)
        return submit_to_slurm(context, arguments.fuzz, slurm, arguments.words, arguments.passed_on);
      report_slurm_campaign(context, slurm, arguments.output, log);
      break;
    case Subcommand::build:
    case Subcommand::doctor:
    case Subcommand::new_target:
    case Subcommand::run: break;
  }
  context.print(report::summarize(results));
}

template <class Step>
void attempt(report::Results& results, Step step) {
  try {
    step();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "warpdiff: error: {}\n", printable_lines(failure.what()));
    results.abort(failure.what());
  }
}

void write_reports(const ReportFiles& files, report::Results& results, const report::ReplayLog& log) {
  if (!files.sarif.empty()) attempt(results, [&] { write_report_file(files.sarif, to_sarif(results, log, kVersion)); });
  if (!files.junit.empty()) attempt(results, [&] { write_report_file(files.junit, to_junit(results, log)); });
  if (!files.json.empty()) attempt(results, [&] { write_report_file(files.json, to_json(results)); });
}

// Writes reports that say that the replay did not finish, so that an older run's reports are gone even if this run is
// killed.
void begin_reports(const Arguments& arguments) {
  for (const fs::path& file : {arguments.reports.junit, arguments.reports.sarif}) {
    const auto is_it = [&](const std::string& path) { return fs::exists(path) && fs::equivalent(path, file); };
    if (fs::is_regular_file(file) && (input::has_magic_number(read_file(file)) ||
                                      std::any_of(arguments.paths.begin(), arguments.paths.end(), is_it)))
      throw Error("the report {} would overwrite an input", file.string());
  }
  // If one cannot be written, the other must still be replaced.
  std::optional<std::string> failure;
  const auto replace = [&](const fs::path& file, const std::string& text) {
    try {
      if (!file.empty()) write_report_file(file, text);
    } catch (const Error& cause) {
      failure = cause.what();
    }
  };
  report::Results unfinished;
  unfinished.abort("the replay did not finish");
  replace(arguments.reports.sarif, to_sarif(unfinished, {}, kVersion));
  replace(arguments.reports.junit, to_junit(unfinished, {}));
  if (failure) throw Error("{}", *failure);
}

// Decided before parsing, so that a script gets its document even for a mistyped flag.
bool wants_results_as_json(const std::vector<std::string>& words) {
  const std::set<std::string> commands{"fuzz", "replay", "shrink", "triage", "run", "corpus", "mutate"};
  const auto end = std::find(words.begin(), words.end(), "--");
  return !words.empty() && commands.contains(words[0]) && std::find(words.begin(), end, "--json") != end;
}

}  // namespace
}  // namespace warpdiff::tool

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if printing fails
  using namespace warpdiff;
  using namespace warpdiff::tool;
  const std::vector<std::string> words(argv + 1, argv + argc);
  report::Results results;
  report::ReplayLog log;
  mutation::Scores scores;
  ReportFiles reports = guess_report_files(words);
  bool wanted_help = false;
  attempt(results, [&] {
    const std::optional<Arguments> arguments = parse_arguments(words);
    wanted_help = !arguments;
    if (wanted_help) return;
    reports = {};
    if (arguments->command == Arguments::Subcommand::replay) begin_reports(*arguments);
    reports = arguments->reports;
    run(*arguments, results, log, scores);
  });
  if (wanted_help) return kExitClean;
  write_reports(reports, results, log);
  if (wants_results_as_json(words))
    std::fputs((scores.empty() ? report::to_json(results) : mutation::to_json(results, scores)).c_str(), stdout);
  const bool has_low_score = std::any_of(scores.begin(), scores.end(), std::mem_fn(&mutation::Score::is_too_low));
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0)
    return std::max(results.status(), has_low_score ? kExitFindings : kExitClean);
  std::perror("warpdiff: error: cannot write to standard output");
  return kExitError;
}
