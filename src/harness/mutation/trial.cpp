#include "harness/mutation/trial.hpp"

#include <mutex>

#include "harness/run/calls.hpp"
#include "harness/run/search_deadline.hpp"
#include "harness/search/search.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {
namespace {

// No other process is started, since that would lack the mutant. So the earlier calls of an input run in this one.
CaseResult run_with_earlier_calls(Devices& devices, const Target& target, const input::Seed& seed) {
  return CallSequence().run(devices.simulator(), target, seed, {});
}

class Trial {
 public:
  Trial(const protocol::TrialJob& job, TrialDevices& trial_devices, const Emit& emit)
      : job_(job),
        devices_(trial_devices.devices),
        planter_(trial_devices.planter),
        emit_(emit),
        checker_(devices_, target_named(job.target)) {}

  [[noreturn]] void run() {
    start_watchdog({.on_result = [this](const CaseResult& result) { fail(result); }}, job_.settings);
    planter_.choose(job_.mutant);
    if (job_.lists_mutants) replay_first_inputs();
    for (const std::string& path : job_.paths) {
      replay(input::Seed::load(path, job_.settings.limits));
      finished_.tolerance_shares.push_back(finished_.last.tolerance_used.share);
      ++finished_.inputs_passed;
    }
    finished_.peak_memory = peak_memory();
    if (job_.lists_mutants) emit_(planter_.list(devices_.edges(), job_.settings.sim_architecture));
    if (job_.search.cases || job_.search.seconds) search();
    finish();
  }

 private:
  // Every search begins with these, and saves them only if they have coverage that guides it.
  void replay_first_inputs() {
    replay(input::Seed(input::Input{}));
    std::size_t number = 0;
    for (const std::string& json : checker_.target().examples) replay(input::Seed::example(json, ++number));
  }

  void replay(const input::Seed& seed) {
    const Stopwatch stopwatch;
    CaseResult result = seed.has_earlier_calls() ? run_with_earlier_calls(devices_, checker_.target(), seed)
                                                 : checker_.run_checked(seed);
    ++finished_.cases;
    require_pass(result);
    const BatchingObstacles& obstacles = result.obstacles;
    finished_.keeps_device_state |= obstacles.has_left_memory || obstacles.uses_variable || obstacles.shared_state;
    finished_.most_steps = std::max(finished_.most_steps, result.simulated_steps);
    finished_.longest_seconds = std::max(finished_.longest_seconds, stopwatch.seconds());
    passed_.emplace_back(result.input).earlier.clear();
    finished_.last = std::move(result);
  }

  void require_pass(const CaseResult& result) {
    if (!result.error.empty() || has_failure(result, job_.target, job_.settings)) fail(result);
    for (const Finding& harmless : result.findings) known_.insert(harmless.id(job_.target));
  }

  // The search of `warpdiff fuzz`, with the replayed inputs as its corpus.
  void search() {
    if (passed_.empty()) replay_first_inputs();
    Budget budget = job_.search;
    if (budget.cases) *budget.cases += std::min<std::uint64_t>(passed_.size(), UINT64_MAX - *budget.cases);
    Search& search = search_.emplace(checker_, budget, known_);
    finished_.cases = 0;  // the search counts these inputs again
    const Stopwatch adding;
    std::uint64_t parents = 0;
    for (const input::Input& replayed : passed_) {
      const CaseResult result = search.run_seed(input::Seed(replayed), /*may_become_parent=*/true);
      require_pass(result);
      search.add_parent(result, parents++);
    }
    search.exclude_seconds(adding.seconds());
    since_search_began_ = {};
    if (job_.search.seconds) deadline_.start();
    for (Random random(job_.random_seed); !search.is_exhausted();) {
      // As in libFuzzer, a parent's weight grows with its number.
      const std::uint64_t parent = std::max(random.below(parents), random.below(parents));
      if (search.lacks_parent(parent)) search.keep_parent(parent, passed_[parent]);
      search.queue_mutants_of(parent, random.next());
      while (std::optional<CaseResult> result = search.take_interesting()) {
        require_pass(*result);
        search.add_parent(*result, parents++);
        passed_.push_back(std::move(result->input));
      }
    }
  }

  [[noreturn]] void fail(CaseResult result) {
    ending_.lock();
    // It may have needed the state that earlier cases left.
    if (result.input.earlier.empty() && checker_.runner().policy().keeps_state() && !job_.warms_up)
      result.input.earlier = checker_.runner().history().latest(kMostEarlierCalls);
    finished_.has_failed = true;
    finished_.last = std::move(result);
    finish();
  }

  [[noreturn]] void finish() {
    ending_.lock();
    if (search_) finished_.cases += search_->statistics().cases;
    finished_.has_planted = planter_.has_planted();
    emit_(finished_);
    _exit(kExitClean);
  }

  static constexpr std::size_t kMostEarlierCalls = 32;

  const protocol::TrialJob& job_;
  Devices& devices_;
  MutantPlanter& planter_;
  const Emit& emit_;
  CaseChecker checker_;
  protocol::TrialFinished finished_;
  KnownIds known_;  // warnings, and what is suppressed
  std::vector<input::Input> passed_;
  std::optional<Search> search_;
  Stopwatch since_search_began_;
  SearchDeadline deadline_{[this] { return since_search_began_.seconds() >= job_.search.seconds.value_or(0); },
                           [this](const Suspects& /*inputs*/) { finish(); }};
  std::recursive_mutex ending_;  // the watchdog's thread may end the trial too
};

}  // namespace

void warm_up(const protocol::TrialJob& job, TrialDevices& trial_devices) {
  for (const std::string& path : job.paths)
    run_with_earlier_calls(trial_devices.devices, target_named(job.target),
                           input::Seed::load(path, job.settings.limits));
}

void run_trial(const protocol::TrialJob& job, TrialDevices& trial_devices, const Emit& emit) {
  // It is never destroyed, since the watchdog's thread uses it until the process ends.
  (new Trial(job, trial_devices, emit))->run();
}

}  // namespace warpdiff::harness
