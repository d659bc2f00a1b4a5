// The evidence in words: the table of runs, and what a mismatch looks like.
#include <fmt/ranges.h>

#include <algorithm>

#include "input/values/describe.hpp"
#include "results/findings/source_place.hpp"
#include "support/text.hpp"
#include "tool/triage/conclusion.hpp"
#include "tool/triage/pattern.hpp"

namespace warpdiff::diagnosis {
namespace {

std::string name_of(const TriageRun& run, std::size_t runs) {
  switch (run.variant) {
    case Variant::simulator: return "simulator";
    case Variant::schedule: return fmt::format("simulator, {} other schedules", runs);
    case Variant::ascending_blocks: return "simulator, blocks ascending";
    case Variant::poison: return fmt::format("simulator, {} other poisons", runs);
    case Variant::unfused: return "simulator, nothing fused";
    case Variant::unflushed: return "simulator, no flush-to-zero";
    case Variant::instrumented: return "GPU, instrumented";
    case Variant::shipped: return runs > 1 ? fmt::format("GPU, shipped cubin, {} runs", runs) : "GPU, shipped cubin";
    case Variant::unoptimised: return "GPU, PTX assembled at -O0";
    case Variant::debug: break;
  }
  if (!run.device) return "-G build";
  return run.device == DeviceKind::gpu ? "GPU, -G build" : "simulator, -G build";
}

std::string name_element(const ComparisonRecord& record, std::uint64_t element) {
  return printable(record.name) + input::describe_index(record.shape, element);
}

std::optional<std::uint64_t> first_wrong_element(std::span<const TriageRun> runs) {
  for (const TriageRun& run : runs) {
    if (run.comparison && !run.comparison->wrong.empty()) return run.comparison->wrong.front();
  }
  return std::nullopt;
}

std::string describe_values(std::span<const TriageRun> runs, std::optional<std::uint64_t> element) {
  constexpr std::size_t kMostShown = 3;
  std::vector<std::string> values;
  std::string name;
  for (const TriageRun& run : runs) {
    if (!element || !run.comparison || *element >= run.comparison->actual_elements().count) continue;
    name = name_element(*run.comparison, *element);
    const bool is_unwritten = run.comparison->writer.type == protocol::LastWriter::Type::nothing &&
                              run.comparison->traced.value_or(0) / run.comparison->actual_type.components == *element;
    const std::string value =
        is_unwritten ? "unwritten" : input::describe_element(run.comparison->actual_elements(), *element);
    if (std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
  }
  if (values.size() > kMostShown) {
    values.resize(kMostShown);
    values.emplace_back("...");
  }
  return values.empty() ? "" : fmt::format(", {} is {}", name, fmt::join(values, " or "));
}

// For a traced component with an unwritten byte: whether all its bytes are unwritten. Poison repeats one byte.
bool is_all_poison(const ComparisonRecord& record) {
  const std::size_t size = input::size_of(record.actual_type.scalar);
  const std::span bytes = std::span(record.actual).subspan(record.traced.value_or(0) * size, size);
  return std::adjacent_find(bytes.begin(), bytes.end(), std::not_equal_to()) == bytes.end();
}

VariantSummary row_of(const Finding& bug, std::span<const TriageRun> runs, std::optional<std::uint64_t> element) {
  VariantSummary row{.variant = runs.front().variant, .name = name_of(runs.front(), runs.size())};
  std::set<std::string_view> others;
  for (const TriageRun& run : runs) {
    row.runs += run.has_run() ? 1 : 0;
    row.showed += find_same_bug(run.findings, bug) != nullptr ? 1 : 0;
    for (const Finding& finding : run.findings) {
      if (!finding.is_same_bug(bug)) others.insert(warpdiff::name_of(finding.kind));
    }
  }
  if (row.runs == 0) {
    row.outcome = "not run: " + printable(runs.front().why_not_run);
    return row;
  }
  if (row.showed == row.runs) {
    row.outcome = "fails";
  } else if (row.showed != 0) {
    row.outcome = fmt::format("fails in {} of {}", row.showed, row.runs);
  } else {
    row.outcome = others.empty() ? "passes" : "fails in another way";
  }
  row.outcome += describe_values(runs, element);
  if (!others.empty()) row.outcome += fmt::format("; {}{}", row.showed != 0 ? "also " : "", fmt::join(others, ", "));
  return row;
}

}  // namespace

std::vector<VariantSummary> tabulate(const Finding& bug, std::span<const TriageRun> runs) {
  const std::optional<std::uint64_t> element = first_wrong_element(runs);
  std::vector<VariantSummary> table;
  for (auto first = runs.begin(); first != runs.end();) {
    const auto end =
        std::find_if(first, runs.end(), [&](const TriageRun& one) { return one.variant != first->variant; });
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
  const protocol::LastWriter& writer = record.writer;
  switch (writer.type) {
    case protocol::LastWriter::Type::nothing:
      return fmt::format("{}nothing wrote {}{}", lead, is_all_poison(record) ? "" : "part of ", element);
    case protocol::LastWriter::Type::host:
      return fmt::format("{}no kernel wrote {}: it still holds what the host put there", lead, element);
    case protocol::LastWriter::Type::kernel:
      return fmt::format("{}{} was last written by {}, at {}", lead, element, printable(writer.thread),
                         printable(describe_position(writer.place)));
    case protocol::LastWriter::Type::unknown: break;
  }
  return record.origin ? "" : element + " was computed or changed by host code after the download";
}

std::string describe_wrong(const Explanation& explanation) {
  const ComparisonRecord& record = explanation.comparison;
  const std::size_t count = record.actual_elements().count;
  if (!record.knows_all_wrong || count < 2) return {};
  const std::string shape = record.shape.rank() > 1 ? " in the shape " + input::describe_extents(record.shape) : "";
  const std::string text = fmt::format("{} of {}{} {} wrong", with_commas(record.wrong.size()),
                                       count_of(count, "element"), shape, record.wrong.size() == 1 ? "is" : "are");
  if (!explanation.pattern.empty()) return text + ": " + explanation.pattern;
  return text + (count < kFewestForPattern ? "" : ", in no pattern");
}

}  // namespace warpdiff::diagnosis
