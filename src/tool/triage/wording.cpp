// The evidence in words: the table of trials, and what a mismatch looks like.
#include <fmt/ranges.h>

#include <algorithm>

#include "input/values/describe.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"
#include "tool/triage/conclusion.hpp"
#include "tool/triage/pattern.hpp"

namespace warpdiff::diagnosis {
namespace {

std::string name_of(const Trial& trial, std::size_t runs) {
  switch (trial.variant) {
    case Variant::simulator: return "simulator";
    case Variant::schedule: return fmt::format("simulator, {} other schedules", runs);
    case Variant::poison: return fmt::format("simulator, {} other poisons", runs);
    case Variant::unfused: return "simulator, nothing fused";
    case Variant::instrumented: return "GPU, instrumented";
    case Variant::shipped: return runs > 1 ? fmt::format("GPU, shipped cubin, {} runs", runs) : "GPU, shipped cubin";
    case Variant::unoptimised: return "GPU, PTX assembled at -O0";
    case Variant::debug: break;
  }
  return trial.device.empty() ? "-G build" : trial.device == "gpu" ? "GPU, -G build" : "simulator, -G build";
}

std::string name_element(const ComparisonRecord& record, std::uint64_t element) {
  return fmt::format("{}[{}]", printable(record.name), element);
}

std::optional<std::uint64_t> first_wrong_element(std::span<const Trial> trials) {
  for (const Trial& trial : trials) {
    if (trial.result && !trial.result->wrong.empty()) return trial.result->wrong.front();
  }
  return std::nullopt;
}

std::string describe_values(std::span<const Trial> trials, std::optional<std::uint64_t> element) {
  constexpr std::size_t kMostShown = 3;
  std::vector<std::string> values;
  std::string name;
  for (const Trial& trial : trials) {
    if (!element || !trial.result || *element >= trial.result->actual_elements().count) continue;
    name = name_element(*trial.result, *element);
    const bool is_unwritten = trial.result->writer.type == protocol::Writer::Type::nothing &&
                              trial.result->traced.value_or(0) / trial.result->actual_type.components == *element;
    const std::string value =
        is_unwritten ? "unwritten" : input::describe_element(trial.result->actual_elements(), *element);
    if (std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
  }
  if (values.size() > kMostShown) values.resize(kMostShown), values.emplace_back("...");
  return values.empty() ? "" : fmt::format(", {} is {}", name, fmt::join(values, " or "));
}

// Of a traced component with an unwritten byte. Poison is one byte over and over.
bool is_all_poison(const ComparisonRecord& record) {
  const std::size_t size = input::size_of(record.actual_type.scalar);
  const std::span bytes = std::span(record.actual).subspan(record.traced.value_or(0) * size, size);
  return std::adjacent_find(bytes.begin(), bytes.end(), std::not_equal_to()) == bytes.end();
}

Row row_of(const Finding& bug, std::span<const Trial> trials, std::optional<std::uint64_t> element) {
  Row row{trials.front().variant, name_of(trials.front(), trials.size())};
  std::set<std::string_view> others;
  for (const Trial& trial : trials) {
    row.runs += trial.has_run() ? 1 : 0;
    row.showed += find_same_bug(trial.findings, bug) != nullptr ? 1 : 0;
    for (const Finding& finding : trial.findings) {
      if (!finding.is_same_bug(bug)) others.insert(warpdiff::name_of(finding.kind));
    }
  }
  if (row.runs == 0) {
    row.outcome = "not run: " + printable(trials.front().why_not_run);
    return row;
  }
  row.outcome = row.showed == row.runs ? "fails"
                : row.showed != 0      ? fmt::format("fails in {} of {}", row.showed, row.runs)
                : others.empty()       ? "passes"
                                       : "fails otherwise";
  row.outcome += describe_values(trials, element);
  if (!others.empty()) row.outcome += fmt::format("; {}{}", row.showed != 0 ? "also " : "", fmt::join(others, ", "));
  return row;
}

}  // namespace

std::vector<Row> tabulate(const Finding& bug, std::span<const Trial> trials) {
  const std::optional<std::uint64_t> element = first_wrong_element(trials);
  std::vector<Row> table;
  for (auto first = trials.begin(); first != trials.end();) {
    const auto end = std::find_if(first, trials.end(), [&](const Trial& one) { return one.variant != first->variant; });
    table.push_back(row_of(bug, {first, end}, element));
    first = end;
  }
  return table;
}

std::string describe_writer(const Explanation& explanation) {
  const ComparisonRecord& record = explanation.comparison;
  if (!record.traced) return {};
  const std::string element = name_element(record, *record.traced / record.actual_type.components);
  const std::string lead = explanation.is_writer_from_other_run ? "on the simulator, where it is right, " : "";
  const protocol::Writer& writer = record.writer;
  switch (writer.type) {
    case protocol::Writer::Type::nothing:
      return fmt::format("{}nothing wrote {}{}", lead, is_all_poison(record) ? "" : "part of ", element);
    case protocol::Writer::Type::host:
      return fmt::format("{}no kernel wrote {}: it still holds what the host put there", lead, element);
    case protocol::Writer::Type::kernel:
      return fmt::format("{}{} was last written by {}, at {}", lead, element, printable(writer.thread),
                         printable(describe_position(writer.place)));
    case protocol::Writer::Type::unknown: break;
  }
  return record.origin ? "" : element + " is not as it was downloaded: host code computed or changed it";
}

std::string describe_wrong(const Explanation& explanation) {
  const ComparisonRecord& record = explanation.comparison;
  const std::size_t count = record.actual_elements().count;
  if (!record.knows_all_wrong || count < 2) return {};
  return fmt::format("{} of {} {} wrong{}{}", record.wrong.size(), count_of(count, "element"),
                     record.wrong.size() == 1 ? "is" : "are",
                     !explanation.pattern.empty() ? ": "
                     : count < kFewestForPattern  ? ""
                                                  : ", in no pattern",
                     explanation.pattern);
}

}  // namespace warpdiff::diagnosis
