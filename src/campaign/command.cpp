#include "campaign/command.hpp"

#include "input/simplicity.hpp"
#include "report/text_report.hpp"

namespace warpdiff::campaign {
namespace {

// Those without which a replay would judge differently.
std::string replay_options(const protocol::Settings& settings, const TargetResult& result, const Finding& finding) {
  const protocol::Settings defaults;
  std::string options;
  if (settings.device == protocol::DeviceChoice::sim) options += " --device sim";
  if (settings.sim_architecture != defaults.sim_architecture)
    options += fmt::format(" --sim-arch {}", settings.sim_architecture);
  if (settings.max_iterations != defaults.max_iterations)
    options += fmt::format(" --max-iterations {}", settings.max_iterations);
  if (settings.timeout_seconds != defaults.timeout_seconds)
    options += fmt::format(" --timeout {}s", settings.timeout_seconds);
  if (settings.as_shipped) options += " --as-shipped";
  for (const Kind kind : settings.suppressions.disabled) options += fmt::format(" --disable {}", name_of(kind));
  for (const Finding& other : result.suppressed) {
    if (!settings.suppressions.disabled.contains(other.kind)) options += " --suppress " + other.id(result.name);
  }
  if (finding.is_warning) options += " --strict";
  return options;
}

}  // namespace

Job Command::make_job(Job::Command command) const {
  return {.command = command, .settings = options_.settings, .shrink_seconds = options_.shrink_seconds};
}

void Command::receive(TargetResult& result, const Event& event) {
  if (event.type == Event::Type::device) result.device = event.text;
  if (event.type == Event::Type::note) note(event.text);
  if (event.type == Event::Type::warning) add_warning(result, event.reproducer.finding);
  if (event.type == Event::Type::suppressed) add_suppressed(result, event.reproducer.finding);
  if (event.type == Event::Type::reproducer) add_reproducer(result, event.reproducer);
}

void Command::add_warning(TargetResult& result, const Finding& warning) const {
  if (find_same_bug(result.warnings, warning) != nullptr) return;
  result.warnings.push_back(warning);
  if (!options_.settings.strict) print(report::describe_warning(warning, result.name) + '\n');
}

void Command::add_suppressed(TargetResult& result, const Finding& finding) {
  if (find_same_bug(result.suppressed, finding) == nullptr) result.suppressed.push_back(finding);
}

void Command::add_error(TargetResult& result, const std::string& text) const {
  if (std::find(result.errors.begin(), result.errors.end(), text) != result.errors.end()) return;
  result.errors.push_back(text);
  fmt::print(stderr, "warpdiff: error: {}: {}\n", result.name, text);
}

void Command::require_conclusive(TargetResult& result) const {
  if (result.status() != kExitClean) return;
  if (const std::string why = result.statistics.why_inconclusive(); !why.empty()) add_error(result, why);
}

void Command::note(const std::string& text) {
  if (notes_.insert(text).second) fmt::print(stderr, "warpdiff: {}\n", text);
}

void Command::add_reproducer(TargetResult& result, Reproducer reproducer) {
  using Stage = Reproducer::Stage;
  report::SavedFinding* saved = result.find(reproducer.finding);
  if (saved == nullptr) {
    saved = &result.findings.emplace_back();
    saved->input_path = out_.input_path(reproducer);
  } else {
    // Another worker, or another input, has shown it too.
    const Reproducer& earlier = saved->reproducer;
    if (reproducer.stage == Stage::found ||
        (earlier.stage != Stage::found && !input::is_simpler(reproducer.input, earlier.input)))
      return;
    reproducer.original = earlier.original;
    reproducer.cases = earlier.cases;
  }
  saved->reproducer = std::move(reproducer);
  const std::string text = describe(*saved);
  try {
    out_.save(saved->reproducer, text);
  } catch (const Error& failure) {
    add_error(result, failure.what());  // the report and the JSON still have its values
  }
  if (saved->reproducer.stage != Stage::found) print(text + '\n');
}

void Command::print(std::string_view text) const {
  std::FILE* stream = options_.json ? stderr : stdout;
  fmt::print(stream, "{}", text);
  std::fflush(stream);
}

std::string Command::describe(const report::SavedFinding& saved, std::string_view more_options) const {
  return report::describe(
      saved.reproducer, program_.name(), saved.input_path,
      std::string(more_options) +
          replay_options(options_.settings, result(saved.reproducer.input.target), saved.reproducer.finding));
}

std::vector<std::string> settled_ids(const TargetResult& result, bool strict) {
  std::vector<std::string> ids;
  for (const report::SavedFinding& saved : result.findings) {
    if (saved.reproducer.stage != Reproducer::Stage::found) ids.push_back(saved.reproducer.id());
  }
  for (const Finding& warning : result.warnings) {
    if (!strict) ids.push_back(warning.id(result.name));
  }
  for (const Finding& finding : result.suppressed) ids.push_back(finding.id(result.name));
  return ids;
}

}  // namespace warpdiff::campaign
