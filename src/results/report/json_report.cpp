// docs/formats.md specifies these documents. Programs depend on them: add members, never change one.
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "input/format/json_values.hpp"
#include "results/report/results.hpp"
#include "results/report/target_progress.hpp"

namespace warpdiff::report {
namespace {

using input::Json;

constexpr int kJsonFormat = 1;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json or_null(std::optional<DeviceKind> device) { return device ? Json(name_of(*device)) : Json(); }

Json finding_to_json(const Finding& finding, const std::string& target) {
  const bool has_line = !finding.place.file.empty();
  return {{"id", finding.id(target)},
          {"kind", name_of(finding.kind)},
          {"file", or_null(finding.place.file)},
          {"line", has_line ? Json(finding.place.line) : Json()},
          {"message", finding.message},
          {"device", name_of(finding.device)},
          {"between_commands", finding.is_between_commands},
          {"sort", or_null(std::string(name_of(finding.sort)))},
          {"instances", kernels_of(finding.instances())}};
}

Json explanation_to_json(const std::optional<diagnosis::Explanation>& explanation) {
  constexpr std::array<std::string_view, 4> kWriters{"unknown", "nothing", "host", "kernel"};
  if (!explanation) return {};
  const protocol::ComparisonRecord& record = explanation->comparison;
  const protocol::LastWriter& writer = record.writer;
  const bool is_tensor = record.shape.rank() != 0;
  const auto to_list = [](const Extents& numbers) { return Json(std::vector(numbers.begin(), numbers.end())); };
  return {{"comparison", record.name},
          {"elements", record.actual_elements().count},
          {"wrong", record.knows_all_wrong ? Json(record.wrong.size()) : Json()},
          {"index", record.wrong.empty() ? Json() : Json(record.wrong.front())},
          {"shape", is_tensor ? to_list(record.shape) : Json()},
          {"coordinates", is_tensor && !record.wrong.empty()
                              ? to_list(input::coordinates_of(record.shape, record.wrong.front()))
                              : Json()},
          {"pattern", or_null(explanation->pattern)},
          {"written_by", kWriters.at(static_cast<std::size_t>(writer.type))},
          {"thread", or_null(writer.thread)},
          {"file", or_null(writer.place.file)},
          {"line", writer.place.file.empty() ? Json() : Json(writer.place.line)}};
}

Json diagnosis_to_json(const diagnosis::Diagnosis& diagnosis, const Reproducer& reproducer) {
  constexpr std::array<std::string_view, 10> kVariants{"simulator",        "schedules", "poisons",     "unfused",
                                                       "instrumented",     "shipped",   "unoptimised", "debug",
                                                       "ascending_blocks", "unflushed"};
  Json table = Json::array();
  for (const diagnosis::VariantSummary& row : diagnosis.table) {
    table.push_back({{"build", kVariants.at(static_cast<std::size_t>(row.variant))},
                     {"runs", row.runs},
                     {"showed", row.showed},
                     {"outcome", row.outcome}});
  }
  const std::optional<Finding>& cause = diagnosis.conclusion.explained_by;
  return {{"showed", reproducer.repeats},
          {"runs", reproducer.reruns},
          {"verdict", name_of(diagnosis.conclusion.cause)},
          {"text", diagnosis.conclusion.text},
          {"remarks", diagnosis.conclusion.remarks},
          {"explained_by", cause ? Json(cause->id(reproducer.input.target)) : Json()},
          {"table", table},
          {"smallest", explanation_to_json(diagnosis.smallest)},
          {"largest", explanation_to_json(diagnosis.largest)}};
}

Json past_bugs_to_json(const std::vector<PastBug>& bugs) {
  Json json = Json::array();
  for (const PastBug& bug : bugs) {
    json.push_back({{"id", bug.id},
                    {"kind", bug.kind()},
                    {"state", bug.state_name()},
                    {"count", bug.input_count},
                    {"runs", bug.runs},
                    {"input", bug.input_path},
                    {"values", input::values_to_json(bug.input)}});
  }
  return json;
}

Json saved_to_json(const SavedFinding& saved, const std::string& target) {
  const Reproducer& reproducer = saved.reproducer;
  Json json = finding_to_json(reproducer.finding, target);
  json["minimal"] = reproducer.stage == Reproducer::Stage::minimal;
  json["flaky"] = reproducer.is_flaky() ? Json{{"showed", reproducer.repeats}, {"runs", reproducer.reruns}} : Json();
  json["count"] = saved.input_count;
  json["instances"] = kernels_of(saved.instances);
  json["input"] = or_null(saved.input_path);
  json["values"] = input::values_to_json(reproducer.input);
  if (saved.diagnosis) json["triage"] = diagnosis_to_json(*saved.diagnosis, reproducer);
  for (const StackFrame& frame : reproducer.finding.stack) {
    json["stack"].push_back({{"function", or_null(frame.function)},
                             {"file", or_null(frame.file)},
                             {"line", frame.file.empty() ? Json() : Json(frame.line)},
                             {"module", frame.module},
                             {"offset", frame.offset}});
  }
  return json;
}

Json target_to_json(const TargetResult& result) {
  constexpr std::array<std::string_view, 3> kStatusNames{"clean", "findings", "error"};
  Json json{{"name", result.name},
            {"device", or_null(result.device)},
            {"status", kStatusNames[result.status()]},
            {"error", or_null(fmt::format("{}", fmt::join(result.errors, "\n")))},
            {"cases", result.statistics.cases},
            {"discarded", result.statistics.discarded},
            {"adapted", result.adapted},
            {"silenced", result.statistics.silenced},
            {"seconds", std::round(result.statistics.seconds * 1e6) / 1e6},
            {"warnings", Json::array()},
            {"suppressed", Json::array()},
            {"findings", Json::array()}};
  for (const Finding& warning : result.warnings) json["warnings"].push_back(finding_to_json(warning, result.name));
  for (const Finding& finding : result.suppressed) json["suppressed"].push_back(finding_to_json(finding, result.name));
  for (const SavedFinding& saved : result.findings) json["findings"].push_back(saved_to_json(saved, result.name));
  const ToleranceUse& use = result.statistics.tolerance_used;
  json["discarded_share"] = result.statistics.discarded_share();
  json["tolerance_used"] = use.share > 0 ? Json{{"share", use.share}, {"comparison", use.comparison}} : Json();
  json["unchecked"] = Json::array();
  for (const UncheckedCount& one : result.unchecked())
    json["unchecked"].push_back({{"reason", one.what.reason}, {"text", one.what.text}, {"cases", one.cases()}});
  if (result.past_bugs) json["past_bugs"] = past_bugs_to_json(*result.past_bugs);
  if (const std::optional<Termination>& end = result.program_end) {
    json["program"] = {{"exit_status", end->signal == 0 ? Json(end->exit_status) : Json()},
                       {"signal", end->signal != 0 ? Json(signal_name(end->signal)) : Json()},
                       {"launched", result.statistics.launches != 0}};
  }
  return json;
}

Json kernels_to_json(const std::vector<const protocol::KernelCoverage*>& kernels) {
  Json json = Json::array();
  for (const protocol::KernelCoverage* kernel : kernels) {
    json.push_back({{"name", kernel->name},
                    {"file", or_null(kernel->file)},
                    {"line", kernel->file.empty() ? Json() : Json(kernel->line)}});
    if (!kernel->why_not_collected.empty()) json.back()["reason"] = kernel->why_not_collected;
  }
  return json;
}

Json coverage_to_json(const Coverage& coverage) {
  if (!coverage.error.empty()) return {{"error", coverage.error}};
  const CoverageGaps gaps = gaps_in(coverage);
  Json files = Json::array();
  for (const auto& [file, ranges] : gaps.lines_never_run) {
    files.push_back({{"file", file}, {"ranges", Json::array()}});
    for (const auto& [first, last] : ranges) files.back()["ranges"].push_back({first, last});
  }
  return {{"error", nullptr},
          {"kernels", gaps.kernel_count},
          {"kernels_never_run", kernels_to_json(gaps.kernels_never_run)},
          {"not_collected", kernels_to_json(gaps.kernels_not_collected)},
          {"lines", gaps.line_count},
          {"lines_run", gaps.lines_run},
          {"lines_never_run", files}};
}

std::string on_one_line(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// Puts each member on its own line, down to `depth`. An input's values lie deeper, and stay on one line, since there
// can be thousands of them.
std::string indented(const Json& json, std::size_t margin, int depth) {
  if (depth == 0 || !json.is_structured() || json.empty()) return on_one_line(json);
  std::vector<std::string> lines;
  for (const auto& member : json.items()) {
    const std::string key = json.is_object() ? on_one_line(member.key()) + ": " : "";
    lines.push_back(std::string(margin + 2, ' ') + key + indented(member.value(), margin + 2, depth - 1));
  }
  return fmt::format("{}\n{}\n{:{}}{}", json.is_object() ? '{' : '[', fmt::join(lines, ",\n"), "", margin,
                     json.is_object() ? '}' : ']');
}

}  // namespace

std::string to_json(const Results& results) {
  constexpr int kDepthOfValues = 5;
  Json json{{"format", kJsonFormat},
            {"errors", results.errors},
            {"disabled", Json::array()},
            {"unmatched_suppressions", results.unmatched_suppressions()},
            {"targets", Json::array()}};
  for (const Kind kind : results.suppressions.disabled) json["disabled"].push_back(name_of(kind));
  for (const TargetResult& result : results.targets) json["targets"].push_back(target_to_json(result));
  json["coverage"] = results.coverage ? coverage_to_json(*results.coverage) : Json();
  return indented(json, 0, kDepthOfValues) + '\n';
}

std::string to_json_line(const TargetProgress& progress, double unix_time, double elapsed_seconds) {
  const auto rounded = [](double number) { return std::round(number * 1e3) / 1e3; };
  return on_one_line({{"format", kJsonFormat},
                      {"time", rounded(unix_time)},
                      {"elapsed", rounded(elapsed_seconds)},
                      {"target", progress.target},
                      {"device", or_null(progress.device)},
                      {"workers", progress.workers},
                      {"cases", progress.cases},
                      {"seconds", rounded(progress.seconds)},
                      {"rate", rounded(progress.rate)},
                      {"features", progress.features},
                      {"corpus", progress.corpus},
                      {"findings", progress.findings},
                      {"since_progress", rounded(progress.seconds_since_progress)}}) +
         '\n';
}

std::string names_to_json(const std::vector<std::string>& targets) {
  Json json{{"format", kJsonFormat}, {"targets", Json::array()}};
  for (const std::string& name : targets) json["targets"].push_back({{"name", name}});
  return indented(json, 0, 2) + '\n';
}

std::string to_json(const input::Input& input) { return indented(input::values_to_json(input), 0, 1) + '\n'; }

}  // namespace warpdiff::report
