#include <fmt/ranges.h>

#include "input/format/file_format.hpp"
#include "support/text.hpp"
#include "tool/arguments/arguments.hpp"
#include "tool/build/builder.hpp"
#include "tool/build/installation.hpp"
#include "tool/commands/doctor.hpp"
#include "tool/commands/merge.hpp"
#include "tool/commands/replay.hpp"
#include "tool/commands/report.hpp"
#include "tool/commands/run.hpp"
#include "tool/commands/starter.hpp"
#include "tool/export/export.hpp"
#include "tool/output/bug_table.hpp"
#include "toolchain.hpp"

namespace warpdiff::tool {
namespace {

using Kind = Arguments::Command;
using Part = SlurmOptions::Part;

fs::path executable_of(const Arguments& arguments) {
  if (arguments.slurm.part != Part::submit) return arguments.slurm.program();
  const std::string& name = arguments.program;
  if (fs::path(name).extension() == ".cu") return cached_program(name, arguments.options.sanitizers);
  if (!arguments.options.sanitizers.empty())
    throw Error("--sanitize needs a .cu file, and {} is built already: give it to warpdiff build", name);
  return name;
}

// A program that is given is checked at once. One that must be built is built when it is first needed.
triage::DebugProgram debug_program_of(const Arguments& arguments) {
  const auto program = std::make_shared<std::optional<Program>>();
  if (!arguments.debug_program.empty()) program->emplace(arguments.debug_program, arguments.debug_program);
  return [&arguments, program]() -> const Program& {
    if (*program) return **program;
    if (fs::path(arguments.program).extension() != ".cu") throw Error("give one with --debug-program");
    return program->emplace(cached_program(arguments.program, {}, {"-G"}), arguments.program);
  };
}

void list(const Program& program, const Options& options) {
  const std::vector<std::string> names = program.select(options.targets);
  fmt::print("{}", options.json ? report::names_to_json(names) : fmt::format("{}\n", fmt::join(names, "\n")));
}

void run(const Arguments& arguments, report::Results& results, report::ReplayLog& log) {
  if (arguments.command == Kind::build)
    return build_program(arguments.paths, arguments.output, arguments.passed_on, arguments.options.sanitizers);
  if (arguments.command == Kind::doctor) return run_doctor();
  if (arguments.command == Kind::new_target)
    return fmt::print("{}", next_steps(arguments.paths.front(), write_starter(arguments.paths.front(), {})));
  results.suppressions = arguments.options.settings.suppressions;
  const fs::path executable = executable_of(arguments);
  if (arguments.command == Kind::run)
    return run({executable, arguments.program, arguments.passed_on, installation().shared_runtime}, arguments.options,
               results);
  const Program program(executable, arguments.program);
  CommandContext command(program, arguments.options, results);
  const std::vector<std::string>& paths = arguments.paths;
  const SlurmOptions& slurm = arguments.slurm;
  switch (arguments.command) {
    case Kind::list: return list(program, arguments.options);
    case Kind::show: return show(command, paths);
    case Kind::fuzz: fuzz(command, arguments.fuzz); break;
    case Kind::replay: replay(command, paths, arguments.expected_failures, log); break;
    case Kind::shrink: shrink(command, paths, arguments.output); break;
    case Kind::triage:
      triage::triage(command, paths, {debug_program_of(arguments)});
      return command.print(report::as_table(report::bug_rows(results)) + '\n' + report::summarize(results));
    case Kind::export_input:
      return exporting::export_input(
          command, paths, arguments.wants_gtest ? exporting::Form::gtest : exporting::Form::program, arguments.output);
    case Kind::report:
      html::write_report(command, {paths.front(), arguments.output, arguments.lcov}, debug_program_of(arguments));
      for (report::TargetResult& result : results.targets) result.findings.clear();  // they are not this command's
      return;
    case Kind::merge: merge_corpus(command, {paths.begin(), paths.end()}, arguments.output, log); break;
    case Kind::slurm:
      if (slurm.part == Part::search) return run_slurm_task(command, arguments.fuzz, slurm);
      if (slurm.part == Part::submit)
        return submit_to_slurm(command, arguments.fuzz, slurm, arguments.words, arguments.passed_on);
      report_slurm_campaign(command, slurm, arguments.output, log);
      break;
    case Kind::build:
    case Kind::doctor:
    case Kind::new_target:
    case Kind::run: break;
  }
  command.print(report::summarize(results));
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
  if (!files.sarif.empty())
    attempt(results, [&] { write_file(files.sarif, as_bytes(to_sarif(results, log, kVersion))); });
  if (!files.junit.empty()) attempt(results, [&] { write_file(files.junit, as_bytes(to_junit(results, log))); });
  if (!files.json.empty()) attempt(results, [&] { write_file(files.json, as_bytes(to_json(results))); });
}

// So that an older run's reports are gone even if this one is killed.
void begin_reports(const Arguments& arguments) {
  for (const fs::path& file : {arguments.reports.junit, arguments.reports.sarif}) {
    const auto is_it = [&](const std::string& path) { return fs::exists(path) && fs::equivalent(path, file); };
    if (fs::is_regular_file(file) && (input::has_magic_number(read_file(file)) ||
                                      std::any_of(arguments.paths.begin(), arguments.paths.end(), is_it)))
      throw Error("the report {} would overwrite an input", file.string());
  }
  report::Results unfinished;
  unfinished.abort("the replay did not finish");
  const ReportFiles& files = arguments.reports;
  if (!files.sarif.empty()) write_file(files.sarif, as_bytes(to_sarif(unfinished, {}, kVersion)));
  if (!files.junit.empty()) write_file(files.junit, as_bytes(to_junit(unfinished, {})));
}

// Decided before parsing, so that a script gets its document even for a mistyped flag.
bool wants_results_as_json(const std::vector<std::string>& words) {
  const std::set<std::string> commands{"fuzz", "replay", "shrink", "triage", "run", "corpus"};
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
  ReportFiles reports = guess_report_files(words);
  bool wanted_help = false;
  attempt(results, [&] {
    const std::optional<Arguments> arguments = parse_arguments(words);
    wanted_help = !arguments;
    if (wanted_help) return;
    reports = {};
    if (arguments->command == Arguments::Command::replay) begin_reports(*arguments);
    reports = arguments->reports;
    run(*arguments, results, log);
  });
  if (wanted_help) return kExitClean;
  write_reports(reports, results, log);
  if (wants_results_as_json(words)) std::fputs(report::to_json(results).c_str(), stdout);
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return results.status();
  std::perror("warpdiff: error: cannot write to standard output");
  return kExitError;
}
