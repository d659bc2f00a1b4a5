#include "tool/workspace/command_context.hpp"

#include "input/values/simplicity.hpp"
#include "results/report/text_report.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {

std::string CommandContext::replay_options(const std::string& target, const Finding& finding) const {
  std::string options = report::replay_options(options_.settings, finding, target, result(target).suppressed);
  for (const std::string& sanitizer : options_.sanitizers) options += " --sanitize " + sanitizer;
  return options;
}

Job CommandContext::make_job(Job::Command command) const {
  return {.command = command,
          .settings = options_.settings,
          .shrink_seconds = options_.shrink_seconds,
          .reports_footprints = options_.gathers_coverage};
}

void CommandContext::resolve_coverage() const {
  results_.coverage = footprints_.resolve(program_, options_.settings);
  if (results_.coverage) results_.coverage->omits_targets = results_.targets.size() < program_.targets().size();
}

void CommandContext::receive(TargetResult& result, const Event& event) {
  if (event.type == Event::Type::device) result.device = event.text;
  if (event.type == Event::Type::note) note(event.text);
  if (event.type == Event::Type::warning) add_warning(result, event.reproducer.finding);
  if (event.type == Event::Type::suppressed) add_suppressed(result, event.reproducer.finding);
  if (event.type == Event::Type::reproducer) add_reproducer(result, event.reproducer);
}

std::vector<Finding> CommandContext::sort_out(TargetResult& result, const std::vector<Finding>& findings) const {
  std::vector<Finding> failures;
  for (const Finding& finding : findings) {
    if (options_.settings.suppressions.covers(finding, result.name)) {
      add_suppressed(result, finding);
    } else if (finding.is_warning) {
      add_warning(result, finding);
    }
    if (options_.settings.fails_on(finding, result.name)) failures.push_back(finding);
  }
  return failures;
}

void CommandContext::add_warning(TargetResult& result, const Finding& warning) const {
  if (find_same_bug(result.warnings, warning) != nullptr) return;
  result.warnings.push_back(warning);
  if (!options_.settings.strict) print(report::describe_warning(warning, result.name) + '\n');
}

void CommandContext::add_suppressed(TargetResult& result, const Finding& finding) {
  if (find_same_bug(result.suppressed, finding) == nullptr) result.suppressed.push_back(finding);
}

void CommandContext::add_error(TargetResult& result, const std::string& text) const {
  if (std::find(result.errors.begin(), result.errors.end(), text) != result.errors.end()) return;
  result.errors.push_back(text);
  make_room_();
  fmt::print(stderr, "warpdiff: error: {}: {}\n", result.name, printable_lines(text));
}

void CommandContext::require_conclusive(TargetResult& result) const {
  if (result.status() != kExitClean) return;
  if (const std::string why = result.statistics.why_inconclusive(); !why.empty()) add_error(result, why);
}

void CommandContext::note(const std::string& text) {
  if (!notes_.insert(text).second) return;
  make_room_();
  fmt::print(stderr, "warpdiff: {}\n", printable_lines(text));
}

void CommandContext::abort(const std::string& why) const {
  if (has_aborted()) return;
  results_.abort(why);
  make_room_();
  fmt::print(stderr, "warpdiff: error: {}\n", printable_lines(why));
}

void CommandContext::add_reproducer(TargetResult& result, Reproducer reproducer) const {
  using Stage = Reproducer::Stage;
  report::SavedFinding* saved = result.find(reproducer.finding);
  if (saved == nullptr) {
    saved = &result.findings.emplace_back();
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
  const bool is_shrunk = saved->reproducer.stage != Stage::found;
  try {
    save(*saved, is_shrunk ? OutputFolder::Replace::input : OutputFolder::Replace::nothing);
  } catch (const Error& failure) {
    add_error(result, failure.what());  // the report and the JSON still have its values
  }
  if (is_shrunk) print(describe(*saved) + '\n');
}

void CommandContext::save(report::SavedFinding& saved, OutputFolder::Replace replace) const {
  saved.input_path = out_.input_path(saved.reproducer.input.target, saved.reproducer.id());
  try {
    out_.save(saved.reproducer, describe(saved), replace);
  } catch (const Error&) {
    std::error_code ignored;
    if (!fs::exists(saved.input_path, ignored)) saved.input_path.clear();
    throw;
  }
}

void CommandContext::print(std::string_view text) const {
  make_room_();
  std::FILE* stream = options_.json ? stderr : stdout;
  fmt::print(stream, "{}", text);
  std::fflush(stream);
}

std::string CommandContext::describe(const report::SavedFinding& saved, std::string_view more_options) const {
  return report::describe(
      saved.reproducer, program_.name(), saved.input_path,
      std::string(more_options) + replay_options(saved.reproducer.input.target, saved.reproducer.finding));
}

}  // namespace warpdiff::tool
