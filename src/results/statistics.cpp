#include "results/statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace warpdiff {
namespace {

// Empty unless nearly all were. A reproducer that does nothing is left out, since that can be the fix.
std::string why_all_discarded(const Statistics& all) {
  if (all.discarded - std::min(all.idle, all.reproducers) <= 99 * all.cases) return {};
  const std::string discarded = fmt::format("the target discarded {} of {}", all.cases == 0 ? "all" : "over 99%",
                                            count_of(all.cases + all.discarded, "case"));
  if (2 * all.idle < all.discarded) return discarded + ": draw values that fit, instead of assuming that they do";
  return fmt::format("{}{}: a case that neither launches nor compares counts as discarded", discarded,
                     all.launches == 0 ? ", and never launched a kernel" : "");
}

// Empty unless nearly all were.
std::string why_all_cut_short(const Statistics& all) {
  const auto is_cut = [](const UncheckedCount& one) { return one.what.reason == kCutShortReason; };
  const auto note = std::ranges::find_if(all.unchecked, is_cut);
  if (all.cut_short <= 99 * all.cases || note == all.unchecked.end()) return {};
  return fmt::format("{} of {} could be judged: {}", all.cases == 0 ? "none" : "under 1%",
                     count_of(all.cases + all.cut_short, "case"), note->what.text);
}

// Zeros are a real check of a residual. But if they match exactly, and the target returns early on most inputs, then it
// checks only a trivial input, to which the search keeps coming back.
std::string why_only_trivial_cases(const Statistics& all) {
  constexpr std::uint64_t kLeastIdle = 100;
  const Evidence& evidence = all.evidence;
  if (all.idle < kLeastIdle || all.idle < 4 * all.cases || evidence.is_checks_only || evidence.proven != 0 ||
      evidence.has_expectation || !evidence.has_real_comparison() || all.tolerance_used.share > 0)
    return {};
  return fmt::format(
      "the target discarded {}, and the other {} expected only zeros: a case that neither launches nor compares counts "
      "as discarded",
      count_of(all.discarded, "case"), all.cases);
}

// A few inputs may be empty or tiny by chance, as may any reproducer, and the first cases of a search.
std::string why_comparisons_cannot_fail(const Statistics& all) {
  constexpr std::uint64_t kFewInputs = 4;
  constexpr std::uint64_t kFirstCasesOfSearch = 32;
  const Evidence& evidence = all.evidence;
  if (evidence.is_checks_only || all.cases <= all.reproducers + kFewInputs) return {};
  const bool has_few_cases = all.is_of_search && all.cases <= kFirstCasesOfSearch;
  if (evidence.has_real_comparison()) {
    // Another comparison, as of a size or a status, does not make up for this one.
    const auto loose = std::ranges::find(evidence.weak, Weakness::loose_tolerance, &WeakComparison::weakness);
    return loose == evidence.weak.end() || has_few_cases ? "" : loose->describe();
  }
  if (evidence.weak.empty()) {
    return fmt::format(
        "the target compared nothing in {}: compare its results, or register it with .checks_only() if the checks of "
        "memory and races are all that you want",
        count_of(all.cases, "case"));
  }
  if (has_few_cases) return {};
  const auto is_weaker = [](const WeakComparison& a, const WeakComparison& b) { return a.weakness < b.weakness; };
  return fmt::format("no comparison could have failed in {}: {}", count_of(all.cases, "case"),
                     std::max_element(evidence.weak.begin(), evidence.weak.end(), is_weaker)->describe());
}

}  // namespace

Unchecked cut_off_case(const std::string& path) {
  std::string text = "the search ended in the middle of a long case, which has no result and may hang";
  if (!path.empty()) text += fmt::format("; warpdiff replay runs {} to its end", shell_word(path));
  return {.reason = "cut-off-case", .text = std::move(text)};
}

void Statistics::add_unchecked(const UncheckedCount& more) {
  for (UncheckedCount& known : unchecked) {
    if (known.what != more.what) continue;
    known.first_runs += more.first_runs;
    known.reruns += more.reruns;
    return;
  }
  unchecked.push_back(more);
}

void Statistics::add(const Statistics& more) {
  cases += more.cases;
  discarded += more.discarded;
  idle += more.idle;
  cut_short += more.cut_short;
  launches += more.launches;
  reproducers += more.reproducers;
  silenced += more.silenced;
  tolerance_used.raise(more.tolerance_used.share, more.tolerance_used.comparison);
  evidence.add(more.evidence);
  for (const UncheckedCount& one : more.unchecked) add_unchecked(one);
}

std::string Statistics::why_inconclusive() const {
  if (std::string why = why_all_cut_short(*this); !why.empty()) return why;
  if (std::string why = why_all_discarded(*this); !why.empty()) return why;
  if (cases + discarded == 0) return "no case ran";
  const bool has_checked_copies = evidence.has_copied && evidence.has_real_comparison();
  if (launches + reproducers == 0 && !has_checked_copies)
    return fmt::format("the target never launched a kernel in {}", count_of(cases, "case"));
  if (std::string why = why_only_trivial_cases(*this); !why.empty()) return why;
  return why_comparisons_cannot_fail(*this);
}

std::string Statistics::why_too_few_cases() const {
  if (cases >= kLeastCasesOfTimedSearch) {
    if (2 * cut_off_seconds <= seconds) return {};
    return fmt::format(
        "most of the time went to one case, which had not ended after {:.0f} s and may hang: replay it, or give the "
        "search more time",
        cut_off_seconds);
  }
  return fmt::format(
      "the time ran out after only {}, too few to call the target clean: give it more time, draw smaller inputs, or "
      "ask for a number of cases",
      count_of(cases, "case"));
}

std::vector<UncheckedCount> Statistics::all_unchecked(bool has_passed) const {
  std::vector<UncheckedCount> all = unchecked;
  const auto list = [&all](const char* reason, std::string text, std::uint64_t count) {
    if (count != 0) all.push_back({.what = {.reason = reason, .text = std::move(text)}, .first_runs = count});
  };
  list("silenced-failure",
       "a failure was not judged, since it came after an out-of-bounds load or a bad copy, which may be its cause",
       silenced);
  if (!has_passed || is_sum_of_reports) return all;
  if (launches == 0) list("no-launch", "no kernel was launched", cases + idle);
  if (!evidence.has_compared() && !evidence.is_checks_only) list("no-comparison", "nothing was compared", cases);
  for (const WeakComparison& one : evidence.weak) {
    if (one.weakness != Weakness::only_zeros) list("weak-comparison", one.describe(), cases);
  }
  return all;
}

}  // namespace warpdiff
