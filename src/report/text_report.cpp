#include "report/text_report.hpp"

#include <fmt/format.h>

#include "input/describe.hpp"
#include "input/source.hpp"
#include "support/text.hpp"

namespace warpdiff::report {
namespace {

std::string describe_place_and_message(const Finding& finding) {
  const Place& place = finding.place;
  const std::string line = fmt::format("  {}:{}   {}", printable(place.file), place.line, printable(place.text));
  return fmt::format("{}  {}\n", place.file.empty() ? "" : "  " + std::string(trim(line)) + '\n',
                     printable(finding.message));
}

}  // namespace

std::string describe(const Reproducer& reproducer, std::string_view program, std::string_view input_path,
                     std::string_view options) {
  constexpr std::size_t kMostItems = 24;
  const Finding& finding = reproducer.finding;
  std::string text = fmt::format("{} in {} ({})", name_of(finding.kind), reproducer.input.target, finding.device);
  if (reproducer.cases != 0) text += ", after " + count_of(reproducer.cases, "case");
  text +=
      '\n' + describe_place_and_message(finding) + describe_values(reproducer.input, kMostItems, &reproducer.original);
  if (reproducer.is_flaky())
    text +=
        fmt::format("  flaky: it showed again in {} of {}\n", reproducer.repeats, count_of(reproducer.reruns, "run"));
  if (reproducer.is_flaky() && reproducer.repeats == 0) {
    text += "  it may depend on what earlier cases left in a static or a __device__ variable\n";
  }
  if (reproducer.stage == Reproducer::Stage::partly_shrunk)
    text += "  shrinking stopped early; warpdiff shrink goes on from here\n";
  if (program.empty() || input_path.find(reproducer.id()) == std::string_view::npos)
    text += fmt::format("  id: {}\n", reproducer.id());
  if (program.empty() || input_path.empty()) return text;
  return text +
         fmt::format("  replay: warpdiff replay {} {}{}\n", shell_word(program), shell_word(input_path), options);
}

std::string describe_warning(const Finding& warning, std::string_view target) {
  return fmt::format("warning: {} in {} ({})\n{}  id: {}\n", name_of(warning.kind), target, warning.device,
                     describe_place_and_message(warning), warning.id(target));
}

std::string describe_values(const input::Input& input, std::size_t most_items, const input::Input* original) {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const input::Value& value : input.values) {
    std::string shown = input::describe_value(value, most_items);
    const input::Value* before = original != nullptr ? input::find_value(*original, value, rows.size()) : nullptr;
    if (before != nullptr && value.is_sequence() && before->size() > value.size()) {
      shown += fmt::format("        (shrunk from {})", input::describe_size(*before));
    }
    rows.emplace_back(printable(value.key()), std::move(shown));
  }
  if (input.poison != input::kDefaultPoison) rows.emplace_back("$poison", std::to_string(input.poison));
  if (input.schedule != 0) rows.emplace_back("$schedule", std::to_string(input.schedule));

  std::size_t width = 0;
  for (const auto& [name, shown] : rows) width = std::max(width, name.size());
  std::string text;
  for (const auto& [name, shown] : rows) text += fmt::format("  {:{}} = {}\n", name, width, shown);
  return text;
}

}  // namespace warpdiff::report
