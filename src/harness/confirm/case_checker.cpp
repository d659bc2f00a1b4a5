#include "harness/confirm/case_checker.hpp"

#include "harness/confirm/special_inputs.hpp"
#include "harness/confirm/unwritten_elements.hpp"
#include "harness/run/calls.hpp"
#include "harness/run/host_coverage.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {
namespace {

// Feeds the seeds that have a result in `passed`, and removes the result of each that fails now.
class PassingSeeds : public Feed {
 public:
  PassingSeeds(std::span<const input::Seed> seeds, std::vector<std::optional<CaseResult>>& passed, bool keeps_results)
      : seeds_(seeds), passed_(passed), keeps_results_(keeps_results) {}

  input::Source* next(std::size_t slot) override {
    while (next_ < seeds_.size() && !passed_[next_]) ++next_;
    if (next_ == seeds_.size()) return nullptr;
    if (slot == slots_.size()) slots_.emplace_back();
    slots_[slot] = {.seed = next_, .source = seeds_[next_].make_source()};
    ++next_;
    return slots_[slot].source.get();
  }

  void take(std::size_t slot, const CaseRun& run) override {
    std::optional<CaseResult>& kept = passed_[slots_[slot].seed];
    // Work that may overlap must run on real streams, which a batch does not have.
    if (!run.result().is_clean() || run.result().discarded || run.result().has_unchecked_overlap) {
      kept.reset();
    } else if (keeps_results_) {
      kept = run.snapshot();
    }
    clear_host_counters();  // the copying may have run templates that were compiled with coverage
  }

 private:
  struct Slot {
    std::size_t seed = 0;  // its index
    std::unique_ptr<input::Source> source;
  };

  std::span<const input::Seed> seeds_;
  std::vector<std::optional<CaseResult>>& passed_;
  bool keeps_results_;
  std::size_t next_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace

CaseResult CaseChecker::run_checked(const input::Seed& seed, Depth depth) {
  constexpr std::uint32_t kQuickIterations = 1 << 12;
  if (depth == Depth::quick)
    return runner_.run_alone(runner_.first_runner(), seed, {.max_iterations = kQuickIterations});
  CaseResult result = runner_.run_alone(runner_.first_runner(), seed, runner_.first_run_options());
  if (result.has_hidden_overlap && result.is_clean())
    result = runner_.run_alone(runner_.first_runner(), seed, runner_.first_run_options());
  retry_with_other_poisons(result);
  confirm_and_cross_check(result, depth, /*has_failed=*/!result.findings.empty());
  sort_mismatches(result);
  return result;
}

void CaseChecker::sort_mismatches(CaseResult& result) {
  const auto run = [&](const input::Input& varied) {
    return runner_.run_alone(runner_.first_runner(), input::Seed(varied), runner_.first_run_options());
  };
  sort_by_poison(result, [&](const input::Input& varied) {
    // Memory that this process has kept would still hold the old poison.
    Devices& devices = runner_.devices();
    const bool can_simulate = !devices.has_gpu() || confirmer_.can_simulate(result);
    if (!devices.may_hold_state() || !can_simulate || !devices.fresh_processes().is_available()) return run(varied);
    const TargetRunner::InFreshProcesses fresh(runner_);
    return runner_.run_alone(devices.simulator(), input::Seed(varied));
  });
  sort_by_inputs(result, run);
}

void CaseChecker::run_all_checked(std::span<const input::Seed> seeds,
                                  const std::function<void(const CaseResult&)>& receive,
                                  std::function<CaseResult(const input::Seed&)> run_one,
                                  const std::function<CaseResult(CaseResult)>& after_batch) {
  if (!run_one) run_one = [this](const input::Seed& seed) { return run_checked(seed); };
  // The first runs alone, and so do the static initialisers that it reaches.
  if (!seeds.empty()) receive(run_one(seeds.front()));
  if (seeds.size() <= 1) return;
  seeds = seeds.subspan(1);

  // A reproducer is left out of the batches, and so always runs alone.
  std::vector<std::optional<CaseResult>> passed(seeds.size());
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    if (seeds[index].saved().reproduces.empty() && !seeds[index].has_earlier_calls()) passed[index].emplace();
  }
  keep_passing(seeds, passed, /*runs_shipped_code=*/false);
  keep_passing(seeds, passed, /*runs_shipped_code=*/true);
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    const bool has_passed = passed[index] && confirmer_.cross_check(*passed[index], /*traces_operands=*/false);
    receive(has_passed ? after_batch(std::move(*passed[index])) : run_one(seeds[index]));
  }
}

void CaseChecker::keep_passing(std::span<const input::Seed> seeds, std::vector<std::optional<CaseResult>>& passed,
                               bool runs_shipped_code) {
  if (is_batched()) {
    PassingSeeds feed(seeds, passed, /*keeps_results=*/!runs_shipped_code);
    devices::RunOptions options = runner_.first_run_options();
    options.runs_shipped_code = runs_shipped_code;
    runner_.run_feed(feed, std::clamp<std::size_t>(seeds.size() / 2, 2, BatchSizer::kLargest), options);
  }
  // One of these cases may have shown that the target cannot be batched. Then no pass in a batch counts.
  if (!is_batched()) std::fill(passed.begin(), passed.end(), std::nullopt);
}

void CaseChecker::run_batches(Feed& feed) {
  ViewSchedule& views = runner_.policy().views();
  changes_before_batches_ = views.changes_on_purpose();
  const bool is_held_back = views.wants_cases_alone();
  if (views.is_needed() && !is_held_back && is_batched()) prepare_views();
  const Stopwatch stopwatch;
  devices::RunOptions options = runner_.first_run_options();
  options.is_first_run_of_mutant = true;
  options.omits_known_coverage = batch_size() > 1;  // a case that is worth keeping runs again alone, for all of it
  options.defers_waits = batch_size() > 1;          // and one that fails does too
  options.has_views = views.is_needed() && batch_size() > 1;
  if (options.has_views) runner_.policy().note_use_of_views();
  const BatchCounts counts = runner_.run_feed(feed, batch_size(), options);
  if (is_held_back) return views.add_seconds_alone(stopwatch.seconds());
  if (options.has_views) views.add_seconds_with_views(stopwatch.seconds());
  if (is_batched()) sizer_.adapt(counts, stopwatch.seconds());
}

// Once more is kept than before, all views are made anew.
void CaseChecker::prepare_views() {
  batch::ViewStore& store = runner_.devices().pipeline().views();
  const std::size_t largest = std::min(store.most_slots() / batch::Pipeline::kDepth, BatchSizer::kLargest);
  if (largest < 2) stop_batching("it keeps too much device memory to give each case a copy");
  const unsigned changes = runner_.policy().views().changes();
  if (largest == largest_with_views_ && changes == changes_before_views_) return;
  largest_with_views_ = largest;
  changes_before_views_ = changes;
  store.release_all();
  runner_.slot_history().clear();
}

// For a case that failed with views, and passes alone. It may need what the cases before it left in those views.
std::optional<CaseResult> CaseChecker::fail_after_calls_of_slot(const input::Input& failed) {
  input::Input calls = failed;
  calls.earlier = runner_.slot_history().before(failed);
  if (calls.earlier.empty()) return std::nullopt;
  CaseResult result = run_checked(input::Seed(std::move(calls)));
  if (!has_failure(result, target().name, settings())) return std::nullopt;
  result.is_from_fresh_process = true;
  return result;
}

CaseResult CaseChecker::confirm(CaseResult failed, bool ran_alone) {
  // Other cases of its batch may have caused the failure. A failure alone counts, even if it would not happen again.
  if (!ran_alone) {
    const input::Input input = std::move(failed.input);
    failed = runner_.run_alone(runner_.first_runner(), input::Seed(input), runner_.first_run_options());
    // A case that allocates a new workspace makes those around it fail, which says nothing about later batches.
    const bool has_kept_more = runner_.policy().views().changes_on_purpose() != changes_before_batches_;
    if (failed.is_clean() && is_batched() && !has_kept_more) {
      if (std::optional<CaseResult> after_calls = fail_after_calls_of_slot(input)) return std::move(*after_calls);
      stop_batching("a case failed in a batch but not alone, so cases seem to share state");
    }
  }
  confirm_and_cross_check(failed, Depth::with_simulator, /*has_failed=*/true);
  sort_mismatches(failed);
  return failed;
}

void CaseChecker::confirm_and_cross_check(CaseResult& result, Depth depth, bool has_failed) {
  // This case may have run instrumented although the target has fallen back to its shipped code, during it or since.
  if (first_run_is_final() && !result.ran_instrumented) return;
  const bool may_cross_check = confirmer_.confirm_on_gpu(result, has_failed);
  if (may_cross_check && depth >= Depth::with_simulator)
    confirmer_.cross_check(result, /*traces_operands=*/depth == Depth::with_operands);
}

std::vector<input::Operands> CaseChecker::trace_operands(const CaseResult& result) {
  if (result.coverage.has_all_operands) return result.coverage.operands;
  if (!result.error.empty() || result.hang() != nullptr) return {};
  Devices& devices = runner_.devices();
  const bool simulates = !devices.has_gpu() || confirmer_.can_simulate(result);
  if (!simulates && !result.findings.empty()) return {};
  Runner& runner = simulates ? devices.simulator() : runner_.first_runner();
  return runner_.run_alone(runner, input::Seed(result.input), {.traces_operands = true}).coverage.operands;
}

}  // namespace warpdiff::harness
