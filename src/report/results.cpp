#include "report/results.hpp"

#include "support/text.hpp"

namespace warpdiff::report {

SavedFinding* TargetResult::find(const Finding& finding) {
  for (SavedFinding& saved : findings) {
    if (saved.reproducer.finding.is_same_bug(finding)) return &saved;
  }
  return nullptr;
}

TargetResult& Results::target(const std::string& name) {
  for (TargetResult& result : targets) {
    if (result.name == name) return result;
  }
  return targets.emplace_back(TargetResult{name});
}

void Results::abort(const std::string& why) {
  errors.push_back(why);
  for (TargetResult& result : targets) result.errors.push_back(why);
}

ExitStatus Results::status() const {
  ExitStatus worst = errors.empty() ? kExitClean : kExitError;
  for (const TargetResult& result : targets) worst = std::max(worst, result.status());
  return worst;
}

std::string summarize(const TargetResult& result) {
  std::string text = result.name + (result.device.empty() ? "" : " (" + result.device + ")") + ":";
  const auto add = [&](std::uint64_t count, std::string_view noun) {
    if (count != 0) text += " " + count_of(count, noun) + ",";
  };
  if (result.status() == kExitClean) text += " clean,";
  add(result.errors.size(), "error");
  add(result.findings.size(), "finding");
  add(result.warnings.size(), "warning");
  const protocol::Statistics& statistics = result.statistics;
  text += fmt::format(" {} in {:.2f} s", count_of(statistics.cases, "case"), statistics.seconds);
  if (statistics.discarded != 0) text += fmt::format(", {} discarded", count_of(statistics.discarded, "case"));
  if (result.adapted != 0) text += fmt::format(", {} adapted to the target", count_of(result.adapted, "input"));
  return text;
}

}  // namespace warpdiff::report
