#include "harness/libfuzzer/standalone.hpp"
#include "harness/worker/shrink_job.hpp"
#include "input/format/file_format.hpp"
#include "results/report/text_report.hpp"

namespace warpdiff::harness {

int minimize_crash(const CommandLine& command_line) {
  if (command_line.paths().size() != 1 || !command_line.only_runs_files())
    throw Error("-minimize_crash=1 needs one input file");
  const std::string& path = command_line.paths().front();
  const input::Seed seed = input::Seed::load(path, command_line.limits());
  protocol::Job job{.settings = command_line.settings()};
  if (command_line.number("max_total_time") > 0)
    job.shrink_seconds = static_cast<double>(command_line.number("max_total_time"));

  std::vector<Reproducer> shrunk;
  shrink_input(job, command_line.target(), seed, [&](const Event& event) {
    if (event.type == Event::Type::note) print_note(event.text);
    if (event.type == Event::Type::verdict && !event.verdict.error.empty())
      throw Error("{}: {}", path, event.verdict.error);
    if (event.type == Event::Type::reproducer && event.reproducer.stage != Reproducer::Stage::found)
      shrunk.push_back(event.reproducer);
  });
  if (shrunk.empty()) {
    fmt::print(stderr, "ERROR: the input {} did not crash\n", path);
    return 1;  // as libFuzzer's own does
  }
  const Reproducer& result = main_finding(shrunk, seed.saved().reproduces);
  const std::string minimized = command_line.artifact_path("minimized-from-" + fs::path(path).filename().string());
  write_file(minimized, input::encode(result.input));
  const std::string options = report::replay_options(job.settings, result.finding, result.input.target);
  fmt::print(stderr, "{}Test unit written to {}\n",
             report::describe(result, command_line.arguments().front(), minimized, options), minimized);
  return 0;
}

}  // namespace warpdiff::harness
