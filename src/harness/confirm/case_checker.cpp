#include "harness/confirm/case_checker.hpp"

#include "cuda/api/foreign_libraries.hpp"
#include "harness/confirm/other_poisons.hpp"
#include "harness/run/host_coverage.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {
namespace {

// The simulator is many thousand times slower than the GPU on large launches. It stops at the first warp that hangs.
constexpr std::uint64_t kMostEdges = 10'000'000;
constexpr std::uint64_t kMostEdgesOfAHang = 30 * kMostEdges;

bool is_within(const Examination& examination, std::uint64_t most_edges) {
  return !examination.is_huge && total_of(examination.device_hits) <= most_edges;
}

constexpr std::size_t kLargestBatch = 1024;

// Runs the seeds that have passed so far, and forgets those that fail now.
class PassingSeeds : public Feed {
 public:
  PassingSeeds(std::span<const input::Seed> seeds, std::vector<std::optional<Examination>>& passed, bool keeps_results)
      : seeds_(seeds), passed_(passed), keeps_results_(keeps_results) {}

  input::Source* next(std::size_t slot) override {
    while (next_ < seeds_.size() && !passed_[next_]) ++next_;
    if (next_ == seeds_.size()) return nullptr;
    if (slot == slots_.size()) slots_.emplace_back();
    slots_[slot] = {next_, seeds_[next_].make_source()};
    ++next_;
    return slots_[slot].second.get();
  }

  void take(std::size_t slot, const CaseRun& run) override {
    std::optional<Examination>& result = passed_[slots_[slot].first];
    const Outcome& outcome = run.outcome();
    if (!outcome.findings.empty() || !outcome.error.empty() || outcome.discarded) {
      result.reset();
    } else if (keeps_results_) {
      result = Examination::of(run);
    }
    clear_host_counters();
  }

 private:
  std::span<const input::Seed> seeds_;
  std::vector<std::optional<Examination>>& passed_;
  bool keeps_results_;
  std::size_t next_ = 0;
  std::vector<std::pair<std::size_t, std::unique_ptr<input::Source>>> slots_;
};

}  // namespace

// Ends another feed early once a case shows that the others must be run in some other way.
class CaseChecker::LearningFeed : public Feed {
 public:
  LearningFeed(CaseChecker& checker, Feed& feed) : checker_(checker), feed_(feed) {}

  input::Source* next(std::size_t slot) override {
    return checker_.may_batch_ == may_batch_ && checker_.as_shipped_ == as_shipped_ ? feed_.next(slot) : nullptr;
  }

  void take(std::size_t slot, const CaseRun& run) override {
    checker_.learn_from(run.outcome());
    feed_.take(slot, run);
  }

 private:
  CaseChecker& checker_;
  Feed& feed_;
  bool may_batch_ = checker_.may_batch_;
  bool as_shipped_ = checker_.as_shipped_;
};

CaseChecker::CaseChecker(Devices& devices, const Target& target)
    : devices_(devices),
      target_(target),
      as_shipped_(devices.settings().as_shipped),
      may_batch_(devices.has_gpu() && !as_shipped_),
      may_cross_check_(may_batch_) {
  if (!target.may_batch) stop_batching("it asks to");
  if (const char* library = cuda_api::linked_library())
    learn_from({.unbatchable = fmt::format("the program uses {}", library)});
  if (const std::string& problem = cuda_api::private_runtime_problem(); !problem.empty())
    devices.has_gpu() ? learn_from({.unbatchable = problem}) : devices.notify(problem);
}

Examination CaseChecker::run_checked(const input::Seed& seed, Depth depth) {
  constexpr std::uint32_t kHastyIterations = 1 << 12;
  if (depth == Depth::hasty) return run_alone(main_runner(), seed, {.max_iterations = kHastyIterations});
  Examination result = run_alone(main_runner(), seed, screening_options());
  settle(result);
  complete(result, depth, !result.verdict.findings.empty());
  return result;
}

void CaseChecker::run_all_checked(std::span<const input::Seed> seeds,
                                  const std::function<void(const Examination&)>& receive) {
  // One runs alone first, and so do the static initialisers that it meets.
  if (!seeds.empty()) receive(run_checked(seeds.front()));
  if (seeds.size() <= 1) return;
  seeds = seeds.subspan(1);
  std::vector<std::optional<Examination>> passed(seeds.size());
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    if (seeds[index].saved().reproduces.empty()) passed[index].emplace();  // a reproducer deserves the full trial
  }
  keep_passing(seeds, passed, /*runs_shipped_code=*/false);
  keep_passing(seeds, passed, /*runs_shipped_code=*/true);
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    const bool stands = passed[index] && cross_check(*passed[index], /*traces=*/false);
    receive(stands ? *passed[index] : run_checked(seeds[index]));
  }
}

void CaseChecker::keep_passing(std::span<const input::Seed> seeds, std::vector<std::optional<Examination>>& passed,
                               bool runs_shipped_code) {
  PassingSeeds passing(seeds, passed, /*keeps_results=*/!runs_shipped_code);
  LearningFeed feed(*this, passing);
  devices::RunOptions options = screening_options();
  options.runs_shipped_code = runs_shipped_code;
  if (may_batch_)
    devices_.instrumented().run(target_, feed, std::clamp<std::size_t>(seeds.size() / 2, 2, kLargestBatch), options);
  if (!may_batch_) std::fill(passed.begin(), passed.end(), std::nullopt);
}

void CaseChecker::settle(Examination& examination) {
  try_other_poisons(examination,
                    [&](const input::Input& varied) { return run_alone(devices_.simulator(), input::Seed(varied)); });
}

Examination CaseChecker::confirm(Examination suspect, bool was_alone) {
  // With others beside it, it proves nothing. By itself it does, even if it would not fail again.
  if (!was_alone) {
    suspect = run_alone(main_runner(), input::Seed(suspect.verdict.input), screening_options());
    if (suspect.verdict.findings.empty() && suspect.verdict.error.empty()) {
      stop_batching("a case failed in a batch but not alone, so cases seem to share state");
    }
  }
  complete(suspect, Depth::with_simulator, /*is_suspect=*/true);
  return suspect;
}

void CaseChecker::screen(Feed& feed) {
  const Stopwatch stopwatch;
  LearningFeed learning(*this, feed);
  devices::RunOptions options = screening_options();
  options.sifts_coverage = batch_size_ > 1;  // a case that is worth keeping then runs again alone
  const Runner::Effort effort = main_runner().run(target_, learning, batch_size_, options);
  if (may_batch_) adapt_batch_size(effort, stopwatch.seconds());
}

// A batch costs the driver some tens of microseconds, and a GPU that other processes use too takes longer to get to it.
// But the cases of a large one no longer stay in the host's caches.
void CaseChecker::adapt_batch_size(const Runner::Effort& effort, double seconds) {
  constexpr double kShortSeconds = 0.0005;
  constexpr double kLongSeconds = 0.02;
  constexpr std::size_t kCachedCases = 128;
  if (effort.batches == 0) return;
  const double each = seconds / static_cast<double>(effort.batches);
  const double stalled_share = effort.seconds_stalled / seconds;
  const bool is_few = batch_size_ < kCachedCases;
  const bool wants_more =
      each < kShortSeconds || ((is_few || stalled_share > 0.1) && each < kLongSeconds) || batch_size_ == 1;
  if (each > 4 * kLongSeconds || (stalled_share < 0.02 && each > 4 * kShortSeconds && batch_size_ > kCachedCases)) {
    batch_size_ = std::max<std::size_t>(batch_size_ / 2, 1);
  } else if (wants_more && effort.full_batches > 0) {
    batch_size_ = std::min(batch_size_ * 2, kLargestBatch);
  }
}

std::vector<input::Operands> CaseChecker::trace(const Examination& examination) {
  if (examination.is_traced) return examination.operands;
  const Verdict& verdict = examination.verdict;
  if (!verdict.error.empty() || hang_in(verdict) != nullptr) return {};
  const bool simulates = !devices_.has_gpu() || can_simulate(examination);
  if (!simulates && !verdict.findings.empty()) return {};
  return run_alone(simulates ? devices_.simulator() : main_runner(), input::Seed(verdict.input),
                   {.traces_operands = true})
      .operands;
}

void CaseChecker::stop_batching(std::string_view why) {
  if (std::exchange(may_batch_, false)) devices_.notify(fmt::format("{} runs unbatched: {}", target_.name, why));
  batch_size_ = 1;
}

void CaseChecker::stop_cross_checking(std::string_view why) {
  if (std::exchange(may_cross_check_, false))
    devices_.notify(fmt::format("{} is no longer cross-checked on the simulator: {}", target_.name, why));
}

Runner& CaseChecker::main_runner() const {
  return !devices_.has_gpu() ? devices_.simulator() : as_shipped_ ? devices_.shipped() : devices_.instrumented();
}

Examination CaseChecker::run_alone(Runner& runner, const input::Seed& seed, const devices::RunOptions& options) {
  const std::unique_ptr<input::Source> source = seed.make_source();
  const CaseRun& run = runner.run(target_, *source, options);
  learn_from(run.outcome());
  return Examination::of(run);
}

devices::RunOptions CaseChecker::screening_options() const {
  return {.max_iterations = devices_.has_gpu() ? gpu_iterations_ : UINT32_MAX};
}

// The GPU has only seen a long loop. The simulator can often prove it endless at once.
void CaseChecker::confirm_hang(Examination& examination) {
  Finding* hang = hang_in(examination.verdict);
  if (hang == nullptr || gpu_iterations_ >= devices_.settings().max_iterations) return;
  const input::Seed seed(examination.verdict.input);
  if (simulator_is_faithful() && is_within(examination, kMostEdgesOfAHang)) {
    const std::unique_ptr<input::Source> source = seed.make_source();
    const Outcome& simulated = devices_.simulator().run(target_, *source, screening_options()).outcome();
    const Finding* same = find_same_bug(simulated.findings, *hang);
    if (same != nullptr && simulated.is_hang_proven) {
      hang->message = same->message;
      return;
    }
  }
  const bool adapted = examination.verdict.adapted;
  examination = run_alone(devices_.instrumented(), seed);
  examination.verdict.adapted = adapted;
  if (hang_in(examination.verdict) == nullptr) gpu_iterations_ = std::min(gpu_iterations_, UINT32_MAX / 8) * 8;
}

void CaseChecker::learn_from(const Outcome& outcome) {
  if (!outcome.unbatchable.empty() && !screening_is_final()) {
    as_shipped_ = true;
    may_batch_ = may_cross_check_ = false;
    batch_size_ = 1;
    devices_.notify(fmt::format("{} runs unbatched and as shipped, with guard zones as its only check: {}",
                                target_.name, outcome.unbatchable));
  }
  if (outcome.may_be_huge || outcome.is_huge) stop_batching("one of its draws or buffers may pass 64 MiB");
  if (!outcome.shared_state.empty()) {
    stop_batching(outcome.shared_state);
    stop_cross_checking("it would lack what earlier cases left on the GPU");
  }
}

void CaseChecker::complete(Examination& instrumented, Depth depth, bool is_suspect) {
  // The target may have turned out to need the shipped code only during this case, or since.
  if (screening_is_final() && !instrumented.ran_instrumented) return;
  confirm_hang(instrumented);
  Verdict& verdict = instrumented.verdict;
  if (!verdict.error.empty() || verdict.discarded) return;
  // A case that is known to fault or hang never runs unguarded.
  if (std::all_of(verdict.findings.begin(), verdict.findings.end(), is_symptom))
    confirm_as_shipped(verdict, is_suspect);
  if (depth >= Depth::with_simulator) cross_check(instrumented, depth == Depth::for_study);
}

void CaseChecker::confirm_as_shipped(Verdict& verdict, bool is_suspect) {
  constexpr int kTriesForASuspect = 10;
  const input::Seed seed(verdict.input);
  Verdict shipped;
  for (int tries = is_suspect ? kTriesForASuspect : 1; tries > 0 && shipped.findings.empty() && shipped.error.empty();
       --tries) {
    shipped = run_alone(devices_.shipped(), seed).verdict;
  }
  // Instrumented code is other machine code: a race, unwritten shared memory or a fused multiply may go another way.
  constexpr unsigned kMostUnconfirmed = 100;
  if (!verdict.findings.empty() && shipped.findings.empty()) {
    if (++unconfirmed_ == 1) {
      devices_.notify(
          fmt::format("{} failed under instrumentation but not as shipped, which is no finding, though a race may be "
                      "behind it: {}",
                      target_.name, printable(verdict.findings.front().message)));
    }
    if (unconfirmed_ == kMostUnconfirmed)
      learn_from({.unbatchable = "its instrumented kernels fail where the shipped ones pass"});
  }
  shipped.adapted = verdict.adapted;
  verdict = std::move(shipped);
}

bool CaseChecker::can_simulate(const Examination& examination) {
  if (may_cross_check_ && !simulator_is_faithful() && !std::exchange(has_named_survivors_, true))
    devices_.notify(target_.name + " is not cross-checked on the simulator while memory of an earlier case is unfreed");
  if (!simulator_is_faithful() || hang_in(examination.verdict) != nullptr) return false;
  if (is_within(examination, kMostEdges)) return true;
  if (!std::exchange(has_skipped_cross_check_, true))
    devices_.notify(target_.name + "'s largest cases are not cross-checked on the simulator");
  return false;
}

// Returns whether the case passed there too.
bool CaseChecker::cross_check(Examination& examination, bool traces) {
  if (!can_simulate(examination)) return true;
  std::vector<Finding>& findings = examination.verdict.findings;
  Examination on_simulator =
      run_alone(devices_.simulator(), input::Seed(examination.verdict.input), {.traces_operands = traces});
  examination.is_traced = traces && on_simulator.verdict.error.empty();
  examination.operands = std::move(on_simulator.operands);
  if (on_simulator.suspected_read) settle(on_simulator);
  const Verdict& simulated = on_simulator.verdict;
  for (const Finding& finding : simulated.findings) {
    // The GPU has spoken on results and on termination.
    if (is_symptom(finding) || ends_case(finding.kind)) continue;
    Finding* same = find_same_bug(findings, finding);
    if (same == nullptr) {
      findings.push_back(finding);
    } else {
      same->message = finding.message;  // it names variables, and the first thread where the GPU has the quickest
    }
  }
  if (simulated.error.empty())
    return std::all_of(simulated.findings.begin(), simulated.findings.end(), std::mem_fn(&Finding::is_warning));
  stop_cross_checking(simulated.error);
  return false;
}

}  // namespace warpdiff::harness
