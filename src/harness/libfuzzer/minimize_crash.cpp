#include "harness/libfuzzer/standalone.hpp"
#include "harness/worker/shrink_job.hpp"
#include "input/format/file_format.hpp"
#include "results/report/text_report.hpp"
#include "support/overloaded.hpp"

namespace warpdiff::harness {

int minimize_crash(const CommandLine& command_line) {
  if (command_line.paths().size() != 1 || !command_line.only_runs_files())
    throw Error("-minimize_crash=1 needs one input file");
  const std::string& path = command_line.paths().front();
  const input::Seed seed = input::Seed::load(path, command_line.limits());
  const Settings settings = command_line.settings();
  const long max_total_time = command_line.number("max_total_time");
  const double shrink_seconds = max_total_time > 0 ? static_cast<double>(max_total_time) : kDefaultShrinkSeconds;

  std::vector<Reproducer> shrunk;
  shrink_input(settings, command_line.target(), seed, /*known=*/{}, shrink_seconds, [&](const Event& event) {
    match(
        event, [](const protocol::Note& note) { print_note(note.text); },
        [&](const protocol::CaseFinished& finished) {
          if (!finished.result.error.empty()) throw Error("{}: {}", path, finished.result.error);
        },
        [&](const protocol::ReproducerUpdate& update) {
          if (update.reproducer.stage != Reproducer::Stage::found) shrunk.push_back(update.reproducer);
        },
        [](const auto& /*other*/) {});
  });
  if (shrunk.empty()) {
    fmt::print(stderr, "ERROR: the input {} did not crash\n", path);
    return 1;  // as libFuzzer's own does
  }
  const Reproducer& result = main_finding(shrunk, seed.saved().reproduces);
  const std::string minimized = command_line.artifact_path("minimized-from-" + fs::path(path).filename().string());
  write_file(minimized, input::encode(result.input));
  const std::string options = report::replay_options(settings, result.finding, result.input.target);
  fmt::print(stderr, "{}Test unit written to {}\n",
             report::describe(result, command_line.arguments().front(), minimized, options), minimized);
  return 0;
}

}  // namespace warpdiff::harness
