#include <fmt/ranges.h>

#include "campaign/inputs.hpp"
#include "campaign/run.hpp"
#include "cli/arguments.hpp"
#include "cli/builder.hpp"
#include "toolchain.hpp"

namespace warpdiff::cli {
namespace {

using Kind = Arguments::Command;

fs::path executable_of(const std::string& name) {
  return fs::path(name).extension() == ".cu" ? cached_program(name) : fs::path(name);
}

void list(const campaign::Program& program, const campaign::Options& options) {
  const std::vector<std::string> names = program.select(options.targets);
  fmt::print("{}", options.json ? report::names_to_json(names) : fmt::format("{}\n", fmt::join(names, "\n")));
}

void run(const Arguments& arguments, report::Results& results) {
  if (arguments.command == Kind::build) return build_program(arguments.paths, arguments.output, arguments.passed_on);
  results.suppressions = arguments.options.settings.suppressions;
  const fs::path executable = executable_of(arguments.program);
  if (arguments.command == Kind::run)
    return campaign::run({executable, arguments.program, arguments.passed_on, kSharedRuntime}, arguments.options,
                         results);
  const campaign::Program program(executable, arguments.program);
  campaign::Command command(program, arguments.options, results);
  if (arguments.command == Kind::list) return list(program, arguments.options);
  if (arguments.command == Kind::show) return show(command, arguments.paths);
  if (arguments.command == Kind::fuzz) fuzz(command, arguments.fuzz);
  if (arguments.command == Kind::replay) replay(command, arguments.paths);
  if (arguments.command == Kind::shrink) shrink(command, arguments.paths, arguments.output);
  command.print(report::summarize(results));
}

// Decided before parsing, so that a script gets its document even for a mistyped flag.
bool wants_results_as_json(const std::vector<std::string>& words) {
  const auto end = std::find(words.begin(), words.end(), "--");
  return !words.empty() && (words[0] == "fuzz" || words[0] == "replay" || words[0] == "shrink" || words[0] == "run") &&
         std::find(words.begin(), end, "--json") != end;
}

}  // namespace
}  // namespace warpdiff::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if printing fails
  using namespace warpdiff;
  const std::vector<std::string> words(argv + 1, argv + argc);
  report::Results results;
  try {
    const std::optional<cli::Arguments> arguments = cli::parse_arguments(words);
    if (!arguments) return kExitClean;
    cli::run(*arguments, results);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "warpdiff: error: {}\n", failure.what());
    results.abort(failure.what());
  }
  if (cli::wants_results_as_json(words)) std::fputs(report::to_json(results).c_str(), stdout);
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return results.status();
  std::perror("warpdiff: error: cannot write to standard output");
  return kExitError;
}
