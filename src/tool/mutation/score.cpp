#include "tool/mutation/score.hpp"

#include <fmt/ranges.h>

#include <set>

#include "support/text.hpp"

namespace warpdiff::mutation {
namespace {

std::string file_of(const KernelMutant& mutant) {
  return printable(mutant.file.empty() ? fmt::format("the PTX of {}", abridged_name(mutant.function)) : mutant.file);
}

std::string position_of(const KernelMutant& mutant) { return fmt::format("{}:{}", file_of(mutant), mutant.line); }

std::string describe_survivors(const std::vector<Survivor>& survivors) {
  std::string text;
  std::string position;
  for (auto survivor = survivors.begin(); survivor != survivors.end();) {
    if (std::exchange(position, position_of(survivor->mutant)) != position_of(survivor->mutant))
      text += fmt::format("  {}   {}\n", position, printable(survivor->mutant.text));
    const std::string words = describe(*survivor);
    const auto next = std::find_if(survivor, survivors.end(), [&](const Survivor& other) {
      return position_of(other.mutant) != position || describe(other) != words;
    });
    text += fmt::format("    survived: {}{}\n", printable(words),
                        next - survivor > 1 ? fmt::format(" (in {} places)", next - survivor) : "");
    survivor = next;
  }
  return text;
}

std::string describe_never_run(const std::vector<KernelMutant>& mutants) {
  std::map<std::string, std::set<unsigned>> lines;
  for (const KernelMutant& mutant : mutants) lines[file_of(mutant)].insert(mutant.line);
  std::string text;
  for (const auto& [file, numbers] : lines)
    text += fmt::format("{}{}:{}", text.empty() ? "" : "; ", file, fmt::join(numbers, ", "));
  return fmt::format("  not counted: {} in code that never ran, at {}\n", count_of(mutants.size(), "mutant"), text);
}

}  // namespace

std::uint64_t Score::killed() const {
  std::uint64_t sum = 0;
  for (const auto& [kind, count] : killed_by) sum += count;
  return sum;
}

std::optional<double> Score::share() const {
  if (mutants() == 0) return std::nullopt;
  return static_cast<double>(killed()) / static_cast<double>(mutants());
}

bool Score::is_too_low() const {
  constexpr double kRounding = 1e-9;
  return share().value_or(1) + kRounding < least.value_or(0);
}

std::string describe(const Survivor& survivor) {
  return survivor.mutant.change + (survivor.has_changed_results ? "; results changed, but within the tolerance" : "");
}

std::string describe(const Score& score) {
  std::string text = score.target + ": no mutants to try";
  if (score.mutants() != 0) {
    // Rounded down, so that only a full score shows as 100%.
    text = fmt::format("{}: {} of {} killed ({}%) in {:.1f} s", score.target, with_commas(score.killed()),
                       count_of(score.mutants(), "mutant"), 100 * score.killed() / score.mutants(), score.seconds);
  }
  if (score.is_too_low()) text += fmt::format(", which is below --min-score {:g}%", 100 * score.least.value_or(0));
  text += '\n' + describe_survivors(score.survivors);
  if (!score.never_run.empty()) text += describe_never_run(score.never_run);
  for (const auto& [mutant, reason] : score.unjudged)
    text += fmt::format("  not judged: {}, {}: {}\n", position_of(mutant), printable(mutant.change), printable(reason));
  if (score.outside_diff != 0)
    text += fmt::format("  not counted: {} outside the diff\n", count_of(score.outside_diff, "mutant"));
  return text;
}

}  // namespace warpdiff::mutation
