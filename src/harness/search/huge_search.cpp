#include "harness/search/huge_search.hpp"

#include "support/stopwatch.hpp"

namespace warpdiff::harness {
namespace {

// The probe's host code took more memory or time than the machine has.
bool has_exhausted_host(const CaseResult& result) {
  return !result.error.empty() || std::ranges::any_of(result.findings, [](const Finding& finding) {
    return finding.side == Side::host &&
           (finding.kind == Kind::hang || finding.message.find("too much memory") != std::string::npos);
  });
}

}  // namespace

void HugeSearch::count_large(const CaseResult& result) {
  cut_short_ += result.is_cut_short ? 1 : 0;
  if (result.huge_work > devices::kFreeWork) {
    long_work_ += result.huge_work;
    long_steps_ += result.simulated_steps;
    share_work();
  }
  if (result.obstacles.has_huge_buffer && !checker_.runner().devices().has_gpu()) note_huge_case();
  if (!std::exchange(has_begun_probes_, true) && !checker_.runner().devices().has_gpu()) next_probe_ = cases_;
}

void HugeSearch::note_huge_case() {
  has_huge_cases_ = true;
  if (std::exchange(checker_.target().is_never_huge, false)) next_probe_ = cases_;
}

// Huge cases may do a quarter as much work as all the others have done. So a longer search runs larger ones to their
// end.
void HugeSearch::share_work() {
  constexpr std::uint64_t kWorkOfCase = 256;
  constexpr std::uint64_t kWorkOfStep = 8;
  const std::uint64_t share = (cases_ * kWorkOfCase + (steps_ - long_steps_) * kWorkOfStep) / 4;
  // A target whose cases are nearly all huge would never be judged.
  const bool is_starved = cut_short_ >= 16 + 4 * (cases_ - cut_short_);
  const std::uint64_t most = is_starved ? devices::kUnlimitedWork - 1 : long_work_ <= share ? share : 0;
  checker_.runner().limit_huge_work(most);
}

void HugeSearch::plan_next_probe() {
  constexpr unsigned kFirstProbes = 12;
  constexpr std::uint64_t kLeastCasesBetweenProbes = 256;
  ++probes_;
  next_probe_ = cases_ + (probes_ < kFirstProbes ? 0 : std::max(kLeastCasesBetweenProbes, cases_ / 64));
}

void HugeSearch::give_up_probes() {
  next_probe_ = UINT64_MAX;
  checker_.target().is_never_huge = !has_huge_cases_;
}

// Returns whether the result counts. Sizes that the target refuses are lowered, and sizes that are not huge raised.
bool HugeSearch::learn_from_probe(const CaseResult& result) {
  constexpr unsigned kMostUselessProbes = 64;
  constexpr unsigned kWeightOfLargest = 16;  // a choice or a flag may decide the size of a buffer, so it tries again
  const bool has_launched = result.launches != 0;
  const bool is_too_small = result.discarded && !result.is_cut_short && result.is_left_early;
  const bool is_exhausting = has_exhausted_host(result);
  if (has_launched && !is_too_small && !is_exhausting) {
    plan_next_probe();
    useless_probes_ = 0;
    has_huge_cases_ = true;
    checker_.target().is_never_huge = false;
    halvings_ = std::max(halvings_ - 0.5, 0.0);
    return true;
  }
  useless_probes_ += is_exhausting || (is_too_small && halvings_ == 0) ? kWeightOfLargest : 1;
  halvings_ = is_too_small ? std::max(halvings_ - 1, 0.0) : halvings_ + 0.5 + useless_probes_ / 16.0;
  has_huge_cases_ |= result.is_cut_short || result.obstacles.has_huge_buffer;
  if (useless_probes_ >= kMostUselessProbes) give_up_probes();
  return !is_exhausting && !result.findings.empty();
}

std::optional<CaseResult> HugeSearch::run_probe(std::uint64_t seed, double search_seconds) {
  constexpr double kFreeSeconds = 2;
  constexpr double kShareOfTime = 0.1;
  if (probe_seconds_ > kFreeSeconds + kShareOfTime * search_seconds) {
    checker_.target().is_never_huge = !has_huge_cases_;
    plan_next_probe();
    return std::nullopt;
  }
  Random random(seed);
  const double halvings =
      halvings_ + (probes_ + useless_probes_ == 0 ? 0 : random.fraction() * (random.one_in(2) ? 0.25 : 2));
  const Stopwatch stopwatch;
  CaseResult result =
      checker_.runner().run_probe(input::Seed(input::LargePlan{.seed = random.next(), .halvings = halvings}));
  probe_seconds_ += stopwatch.seconds();
  if (!learn_from_probe(result)) return std::nullopt;
  return result;
}

}  // namespace warpdiff::harness
