#include "results/report/results.hpp"

#include "results/report/text_report.hpp"
#include "support/text.hpp"

namespace warpdiff::report {
namespace {

// Never rounds to 0% or to 100%.
std::string as_percentage(double share) {
  if (share > 0 && share < 0.001) return "under 0.1%";
  if (share < 1 && share > 0.999) return "over 99.9%";
  return fmt::format("{:.{}f}%", 100 * share, share < 0.1 || (share > 0.99 && share < 1) ? 1 : 0);
}

std::string summarize_target(const TargetResult& result) {
  std::string text = fmt::format("{} ({}):", result.name, name_of(result.device.value()));
  const auto add = [&](std::uint64_t count, std::string_view noun) {
    if (count != 0) text += " " + count_of(count, noun) + ",";
  };
  if (result.status() == kExitClean) text += " clean,";
  add(result.errors.size(), "error");
  add(result.findings.size(), "finding");
  add(result.warnings.size(), "warning");
  if (!result.suppressed.empty()) text += fmt::format(" {} suppressed,", result.suppressed.size());
  const Statistics& statistics = result.statistics;
  if (result.program_end)
    return text + fmt::format(" the program {} after {:.2f} s", result.program_end->describe(), statistics.seconds);
  text += fmt::format(" {} in {:.2f} s", count_of(statistics.cases, "case"), statistics.seconds);
  if (statistics.discarded != 0) {
    text += fmt::format(", {} discarded ({})", count_of(statistics.discarded, "case"),
                        as_percentage(statistics.discarded_share()));
  }
  if (statistics.cut_short != 0) text += fmt::format(", {} not judged", count_of(statistics.cut_short, "huge case"));
  if (result.adapted != 0) text += fmt::format(", {} adapted to the target", count_of(result.adapted, "input"));
  if (const ToleranceUse& use = statistics.tolerance_used; use.share > 0 && result.status() == kExitClean)
    text += fmt::format("; {} used {} of its tolerance", printable(use.comparison), as_percentage(use.share));
  return text;
}

// A report is printed when its bug is first seen, and later cases or launches may show it in more instances.
std::string summarize_instances(const TargetResult& result) {
  std::string text;
  const auto add = [&](const Finding& finding, const std::vector<Instance>& instances) {
    if (const std::string listed = describe_instances(instances); !listed.empty())
      text += fmt::format("{} in {}: seen in {}\n", finding.id(result.name), result.name, listed);
  };
  for (const SavedFinding& saved : result.findings) add(saved.reproducer.finding, saved.instances);
  for (const Finding& warning : result.warnings) {
    const auto is_same = [&](const SavedFinding& saved) { return saved.reproducer.finding.is_same_bug(warning); };
    if (std::none_of(result.findings.begin(), result.findings.end(), is_same)) add(warning, warning.instances());
  }
  return text;
}

}  // namespace

ExitStatus TargetResult::status() const {
  if (!errors.empty()) return kExitError;
  return !findings.empty() || (program_end && !program_end->succeeded()) ? kExitFindings : kExitClean;
}

std::vector<UncheckedCount> TargetResult::unchecked() const {
  // A whole program compares its own results.
  return statistics.all_unchecked(/*has_passed=*/status() == kExitClean && !program_end);
}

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

const TargetResult* Results::find_target(std::string_view name) const {
  for (const TargetResult& result : targets) {
    if (result.name == name) return &result;
  }
  return nullptr;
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

std::vector<std::string> Results::unmatched_suppressions() const {
  std::set<std::string> unmatched = suppressions.all();
  for (const TargetResult& result : targets) {
    for (const std::string& matched : suppressions.matching(result.suppressed, result.name)) unmatched.erase(matched);
  }
  return {unmatched.begin(), unmatched.end()};
}

std::string summarize_repeats(const TargetResult& result) {
  std::string text;
  for (const SavedFinding& saved : result.findings) {
    if (saved.input_count > 1)
      text += fmt::format("{} in {}: seen in {}\n", saved.reproducer.id(), result.name,
                          count_of(saved.input_count, "case"));
  }
  return text;
}

std::string summarize(const Results& results) {
  std::string text;
  for (const TargetResult& result : results.targets) text += summarize_instances(result);
  for (const TargetResult& result : results.targets) {
    if (result.device) text += summarize_target(result) + '\n';  // a target without one has only its error to show
  }
  for (const TargetResult& result : results.targets) text += summarize_unchecked(result);
  return text + summarize_suppressions(results) + (results.coverage ? summarize(*results.coverage) : "");
}

std::string summarize_unchecked(const TargetResult& result) {
  std::string text;
  for (const UncheckedCount& one : result.unchecked()) {
    const std::string cases = result.program_end ? "" : count_of(one.cases(), "case") + " of ";
    text += fmt::format("not checked in {}{}: {}\n", cases, result.name, printable(one.what.text));
  }
  return text;
}

std::string summarize_suppressions(const Results& results) {
  std::string text;
  for (const TargetResult& result : results.targets) {
    for (const Finding& finding : result.suppressed) {
      const Place& place = finding.place;
      text += fmt::format("suppressed: {} in {}{}{}\n", finding.id(result.name), result.name,
                          finding.sort == MismatchSort::unwritten ? ", for unwritten elements" : "",
                          place.file.empty() ? "" : fmt::format(", at {}:{}", printable(place.file), place.line));
    }
  }
  for (const std::string& id : results.unmatched_suppressions())
    text += fmt::format("the suppression {} matched nothing\n", printable(id));
  return text;
}

}  // namespace warpdiff::report
