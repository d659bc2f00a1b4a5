#include "harness/search/search.hpp"

#include <cmath>

#include "harness/run/host_coverage.hpp"

namespace warpdiff::harness {
namespace {

// Instrumented code could hide a compiler bug or a race, so a share of the time goes to ordinary cases as shipped.
constexpr double kSampledShare = 0.02;

std::size_t bytes_in(const input::Value& value) {
  std::size_t bytes = sizeof(value) + value.data.size();
  for (const input::Segment& segment : value.recipe) bytes += sizeof(segment) + segment.elements.size();
  for (const input::Value& row : value.rows) bytes += bytes_in(row);
  return bytes;
}

std::size_t bytes_in(const Parent& parent) {
  std::size_t bytes = sizeof(parent) + parent.operands.size() * sizeof(input::Operands);
  for (const input::Value& value : parent.input.values) bytes += bytes_in(value);
  return bytes;
}

}  // namespace

CaseResult Search::run_seed(const input::Seed& seed, bool is_studied) {
  CaseResult result = checker_.run_checked(seed, is_studied ? depth_for_study() : CaseChecker::Depth::with_simulator);
  statistics_.count(result);
  count_known(result.findings);
  add_features(result.coverage.device_hits, result.coverage.host_hits);
  features_.add_tolerance(result.coverage.tolerance_share);
  return result;
}

void Search::study(const CaseResult& examination, std::uint64_t key) {
  if (!has_forgotten(key)) return;
  remember(key, examination.input);
  if (!uses(protocol::Guide::operands)) return;
  Parent& parent = *parents_.at(key);
  parent.operands = checker_.trace_operands(examination);
  parents_bytes_ += parent.operands.size() * sizeof(input::Operands);
}

void Search::remember(std::uint64_t key, input::Input input) {
  constexpr std::size_t kMostBytes = 128 << 20;
  while (parents_bytes_ > kMostBytes) {
    parents_bytes_ -= bytes_in(*parents_.begin()->second);
    parents_.erase(parents_.begin());
  }
  parents_bytes_ += bytes_in(*parents_.emplace(key, std::make_shared<Parent>(Parent{std::move(input)})).first->second);
}

void Search::explore(std::uint64_t key, std::uint64_t random_seed) {
  // A turn of libFuzzer's loop costs as much as a few small cases, so single cases are not worth one each.
  constexpr std::size_t kLeastShare = 32;
  // libFuzzer picks parents at random, so the one before makes a random mate.
  if (const std::shared_ptr<Parent>& parent = parents_.at(key); parent != parent_)
    mate_ = std::exchange(parent_, parent);
  if (!set_aside_.empty() || is_exhausted()) return;
  const std::size_t share = std::max(kLeastShare, checker_.batch_size());
  const auto has_enough = [&] { return mutants_.turns() * share >= batches_ * checker_.batch_size(); };
  if (!has_enough()) mutants_.add(parent_, mate_, random_seed, share);
  if (has_enough()) screen_mutants();
}

std::optional<CaseResult> Search::take_next() {
  if (set_aside_.empty()) return std::nullopt;
  std::optional<CaseResult> next = std::move(set_aside_.front());
  set_aside_.pop_front();
  return next;
}

bool Search::is_exhausted() const {
  constexpr std::uint64_t kPatience = 1'000'000;
  const protocol::Statistics now = statistics();
  return (budget_.cases && now.cases >= *budget_.cases) || (budget_.seconds && now.seconds >= *budget_.seconds) ||
         (now.cases + now.discarded >= kPatience && !now.why_inconclusive().empty());
}

protocol::Statistics Search::statistics() const {
  protocol::Statistics now = statistics_;
  now.seconds = stopwatch_.seconds() - other_seconds_;
  return now;
}

void Search::screen_mutants() {
  const bool was_final = checker_.first_run_is_final();
  const bool was_alone = checker_.batch_size() == 1;
  const double seconds_due = was_final ? 0 : kSampledShare * statistics().seconds - sampling_seconds_;
  const double seconds_each = samples_run_ == 0 ? 1 : sampling_seconds_ / static_cast<double>(samples_run_);
  samples_wanted_ = static_cast<std::size_t>(std::clamp(std::ceil(seconds_due / seconds_each), 0.0, 16.0));
  const Stopwatch stopwatch;
  checker_.run_batches(*this);
  adapt_batches(/*may_grow=*/!was_alone && notable_.empty(), stopwatch.seconds());
  mutants_.forget_begun();
  for (CaseResult& screened : std::exchange(notable_, {})) {
    checker_.retry_with_other_poisons(screened);
    was_final ? set_aside_.push_back(std::move(screened)) : confirm(std::move(screened), was_alone);
  }
  if (!samples_.empty()) run_samples_as_shipped();
}

// Filling and draining the batches is slow, so a long screening is quicker. But a new parent waits for the turns that
// are queued, and so does Ctrl-C.
void Search::adapt_batches(bool may_grow, double seconds) {
  constexpr std::size_t kMostBatches = 64;
  constexpr double kLongSeconds = 0.25;
  batches_ = may_grow && seconds < kLongSeconds ? std::min(2 * batches_, kMostBatches) : kLeastBatches;
}

input::Source* Search::next(std::size_t slot) {
  if (!notable_.empty() || statistics_.cases + running_ >= budget_.cases.value_or(UINT64_MAX)) return nullptr;
  if (cases_before_clock_-- == 0) {
    cases_before_clock_ = std::max<std::size_t>(checker_.batch_size(), 4);
    if (is_exhausted()) return nullptr;
  }
  input::Source* mutant = mutants_.next(slot);
  running_ += mutant != nullptr ? 1 : 0;
  return mutant;
}

void Search::take(std::size_t slot, const CaseRun& run) {
  // So that parents whose mutants run into a known bug leave most of the time to those that get past it.
  constexpr std::uint64_t kCostOfKnownBug = 16;
  const CaseResult& result = run.result();
  --running_;
  statistics_.count(result);
  const std::uint64_t work =
      result.coverage.omitted_hits + total_of(result.coverage.device_hits) + total_of(result.coverage.host_hits);
  const bool is_ordinary = result.findings.empty() && result.error.empty();
  mutants_.charge(slot, !is_ordinary && count_known(result.findings) ? kCostOfKnownBug * work : work);
  const bool errs_more = result.tolerance_used.share > 0 && features_.add_tolerance(result.tolerance_used.share);
  if (add_features(result.coverage.device_hits, result.coverage.host_hits) || errs_more ||
      (!is_ordinary && is_suspect(result.findings, result.error))) {
    notable_.push_back(run.snapshot());
  } else if (samples_.size() < samples_wanted_ && result.findings.empty() && !result.discarded) {
    samples_.push_back(run.record());
  } else if (result.findings.empty()) {
    return;
  }
  clear_host_counters();  // the copying may have run instrumented templates
}

void Search::run_samples_as_shipped() {
  const Stopwatch stopwatch;
  for (input::Input& sample : std::exchange(samples_, {})) {
    CaseResult sampled = checker_.run_checked(input::Seed(std::move(sample)), CaseChecker::Depth::chosen_device);
    if (is_suspect(sampled.findings, sampled.error)) set_aside_.push_back(std::move(sampled));
    ++samples_run_;
  }
  sampling_seconds_ += stopwatch.seconds();
}

CaseChecker::Depth Search::depth_for_study() const {
  return uses(protocol::Guide::operands) ? CaseChecker::Depth::with_operands : CaseChecker::Depth::with_simulator;
}

bool Search::add_features(const std::vector<Hit>& device_hits, const std::vector<Hit>& host_hits) {
  return uses_device_coverage_ ? features_.add(device_hits, host_hits) : features_.add({}, host_hits);
}

bool Search::is_suspect(const std::vector<Finding>& findings, const std::string& error) const {
  return !error.empty() || std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
    return !known_.contains(finding.id(checker_.target().name));
  });
}

// Returns whether any is a bug, and no mere warning.
bool Search::count_known(const std::vector<Finding>& findings) {
  bool has_bug = false;
  for (const Finding& finding : findings) {
    std::string id = finding.id(checker_.target().name);
    if (!known_.contains(id)) continue;
    ++known_counts_[std::move(id)];
    has_bug |= !finding.is_warning && !checker_.settings().suppressions.covers(finding, checker_.target().name);
  }
  return has_bug;
}

void Search::confirm(CaseResult screened, bool was_alone) {
  const CaseResult& suspect = screened;
  // One slow finding, such as a hang, often fills a whole batch; its first confirmation speaks for the others.
  const auto is_queued = [&](const Finding& finding) {
    return known_.contains(finding.id(checker_.target().name)) ||
           std::any_of(set_aside_.begin(), set_aside_.end(),
                       [&](const CaseResult& queued) { return find_same_bug(queued.findings, finding) != nullptr; });
  };
  if (!is_suspect(suspect.findings, suspect.error))
    return set_aside_.push_back(checker_.run_checked(input::Seed(suspect.input), depth_for_study()));
  if (suspect.error.empty() && std::all_of(suspect.findings.begin(), suspect.findings.end(), is_queued)) return;
  set_aside_.push_back(checker_.confirm(std::move(screened), was_alone));
}

}  // namespace warpdiff::harness
