// libFuzzer is given no corpus folder, since it does not write files atomically. The corpus arrives through the
// broadcast log, and new inputs leave as events.
#include "harness/worker/fuzz_job.hpp"

#include <fcntl.h>

#include <atomic>
#include <bit>
#include <chrono>
#include <csignal>
#include <mutex>

#include "cuda/session/allocation_sites.hpp"
#include "devices/budget_pause.hpp"
#include "harness/libfuzzer/fuzz_loop.hpp"
#include "harness/run/host_coverage.hpp"
#include "harness/run/search_deadline.hpp"
#include "harness/worker/coverage_job.hpp"
#include "harness/worker/shrink_timer.hpp"
#include "results/protocol/broadcast_log.hpp"
#include "results/protocol/channel.hpp"
#include "results/report/record_finding.hpp"
#include "support/overloaded.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {
namespace {

using RetryCause = protocol::RetryNeeded::Cause;

std::atomic<int> was_told_to_stop = 0;  // the watchdog's thread reads it too
volatile std::sig_atomic_t was_interrupted = 0;

class WorkerLoop : public FuzzLoop {
 public:
  WorkerLoop(const Settings& settings, const protocol::SearchPlan& plan, const Emit& emit, Devices& devices)
      : FuzzLoop(settings.limits),
        settings_(settings),
        plan_(plan),
        emit_(emit),
        broadcasts_(plan.broadcast_log),
        has_gpu_(devices.has_gpu()),
        devices_(devices),
        checker_(devices, target_named(plan.target)),
        search_(checker_, plan.budget, known_),
        shrinker_(running_with(checker_), shrink_timer_.watch(listener()), known_, settings, plan.shrink_seconds,
                  &search_.fresh()) {
    if (!plan.may_batch) checker_.stop_batching("a batch ended its process, or may have caused a failure");
    // A search that only counts its cases must make that many calls in a row, as a plain test does.
    if (search_.fresh().is_available() && !search_.only_counts_cases()) checker_.runner().policy().allow_views();
    search_.ask_before_each_case([this] { return may_go_on(); });
    BudgetPause::listener() = [this](bool is_paused) { on_pause(is_paused); };
    queue_first_inputs(checker_.target());
    read_broadcasts();
  }

 private:
  static constexpr double kSecondsBetweenProgress = 0.5;

  enum class Phase : std::uint8_t { starting, suspects, seeds, mutants };

  // Where the running case's input comes from.
  enum class InputOrigin : std::uint8_t { search, corpus, seed_file };

  Search& search() override { return search_; }

  FindingShrinker::Listener listener() {
    FindingShrinker::Listener listener = emitting_listener(emit_);
    listener.on_reproducer = [this](Reproducer reproducer) {
      if (was_interrupted != 0) reproducer.stage = Reproducer::Stage::found;  // so that shrinking is taken up again
      emit_(protocol::ReproducerUpdate{std::move(reproducer)});
    };
    listener.wants_to_stop = [this](const Reproducer& reproducer) {
      read_broadcasts();
      return was_interrupted != 0 || shrunk_elsewhere_.contains(reproducer.id());
    };
    return listener;
  }

  std::optional<input::Seed> next_seed() override {
    origin_ = InputOrigin::search;
    running_input_.clear();
    is_from_other_worker_ = false;
    if (was_interrupted != 0) end_job(protocol::Done{});
    if (phase_ == Phase::starting) start_watchdog();
    if (next_suspect_ < plan_.suspects.size()) return input::Seed(plan_.suspects[next_suspect_++]);
    if (phase_ == Phase::suspects) set_retry_handlers();
    exchange_messages();
    if (was_told_to_stop != 0 || (phase_ == Phase::mutants && search_.is_exhausted())) return std::nullopt;
    if (std::optional<input::Seed> seed = next_corpus_entry()) return seed;
    if (phase_ == Phase::mutants) return std::nullopt;
    if (std::optional<input::Seed> seed = next_seed_input()) return seed;
    phase_ = Phase::mutants;
    report_progress();
    return std::nullopt;
  }

  CaseResult run_next_seed(const input::Seed& seed) override {
    return is_from_other_worker_ ? search_.run_entry_of_other_worker(seed) : FuzzLoop::run_next_seed(seed);
  }

  std::optional<input::Seed> next_corpus_entry() {
    const auto has = [this](std::uint32_t feature) { return feature < features_.size() && features_[feature]; };
    while (!unread_.empty()) {
      if (!unread_.front().features.empty() && phase_ == Phase::mutants && !search_.has_time_for_new_coverage()) break;
      const protocol::CorpusEntry entry = std::move(unread_.front());
      unread_.pop_front();
      if (!entry.features.empty() && std::all_of(entry.features.begin(), entry.features.end(), has)) continue;
      try {
        input::Seed seed = input::Seed::load(entry.path, settings_.limits);
        origin_ = InputOrigin::corpus;
        running_input_ = entry.path;
        is_from_other_worker_ = !entry.features.empty();
        return seed;
      } catch (const Error& failure) {
        if (fs::exists(entry.path)) emit_(protocol::Note{fmt::format("skipping {}", failure.what())});
      }
    }
    return std::nullopt;
  }

  std::optional<input::Seed> next_seed_input() {
    if (next_seed_path_ < plan_.seed_paths.size()) {
      emit_(protocol::SeedTaken{});
      origin_ = InputOrigin::seed_file;
      running_input_ = plan_.seed_paths[next_seed_path_++];
      return input::Seed::load(running_input_, settings_.limits);
    }
    while (std::optional<input::Seed> seed = FuzzLoop::next_seed()) {
      const std::string name = fmt::format("first input {}", ++first_inputs_);
      if (plan_.skipped.contains(name)) continue;
      running_input_ = name;
      return seed;
    }
    return std::nullopt;
  }

  std::optional<input::Seed> interpret(ByteView /*data*/) override { return std::nullopt; }

  void on_result(const CaseResult& result, const input::Seed* /*seed*/) override {
    if (result.findings.empty() && result.error.empty()) return;
    suspect_failed_alone_ |= phase_ == Phase::suspects;
    const auto is_known = [this](const Finding& finding) { return known_.contains(finding.id(plan_.target)); };
    if (result.error.empty() && std::all_of(result.findings.begin(), result.findings.end(), is_known)) return;
    if (has_survived_crash()) end_with_suspects(RetryCause::failed_after_survived_crash, {result.input});
    if (may_come_from_views(result)) go_on_without_views(result.input);

    const BudgetPause pause;
    set_known_findings(plan_.target, {},
                       /*may_survive=*/false);  // a survived crash would make what shrinking finds unreliable
    shrinker_.add_findings(result, search_.statistics().cases);
    const bool has_found = shrinker_.shrink_all();
    if (!result.error.empty())
      fail(origin_ == InputOrigin::search ? result.error : running_input_ + ": " + result.error);
    if (has_found && !plan_.keep_going) end_job(protocol::Done{});
    tell_watchdog_known_findings();
  }

  // Cases with views change the host's variables, but not the kept memory that those may describe.
  bool may_come_from_views(const CaseResult& result) {
    if (!checker_.runner().policy().has_used_views() || result.is_from_fresh_process) return false;
    return !result.error.empty() || std::ranges::any_of(result.findings, [this](const Finding& finding) {
      return report::is_failure(finding, plan_.target, settings_) && !known_.contains(finding.id(plan_.target));
    });
  }

  // A new worker runs the suspect first, and then searches without batches.
  [[noreturn]] void go_on_without_views(const input::Input& suspect) {
    checker_.runner().policy().note_failure_after_views();
    end_with_suspects(RetryCause::batch_crashed, {suspect});
  }

  void on_coverage(const CaseResult& result) override {
    if (result.hang() != nullptr) return;
    std::vector<std::uint32_t> fresh;
    for (const std::uint32_t feature : list_features(result)) {
      if (feature >= features_.size()) features_.resize(feature + 1);
      if (!features_[feature]) fresh.push_back(feature);
      features_[feature] = true;
    }
    if (origin_ == InputOrigin::corpus) {
      unreported_features_.insert(unreported_features_.end(), fresh.begin(), fresh.end());
    } else if (!fresh.empty()) {
      emit_(protocol::NewCoverage{.input = result.input, .features = std::move(fresh)});
    }
  }

  void before_mutating() override {
    if (search_.has_interesting()) return;
    if (search_.is_exhausted() && !search_.statistics().why_inconclusive().empty()) end_job(protocol::Inconclusive{});
    if (search_.is_exhausted() || was_told_to_stop != 0) end_job(protocol::Done{});
  }

  void report_error(const std::string& why) override { end_job(protocol::Failed{why}); }

  // A round of slow cases can last minutes, so progress is also reported between its cases. The first few thousand are
  // reported as their number doubles, since the next case may be a long one.
  bool may_go_on() {
    constexpr std::uint64_t kFirstMutants = 4096;
    const bool has_doubled = ++mutants_ <= kFirstMutants && std::has_single_bit(mutants_);
    if (!has_doubled && !deadline_.take_tick()) [[likely]]
      return true;
    if (has_doubled || since_progress_.seconds() >= kSecondsBetweenProgress) {
      report_progress();
      clear_host_counters();  // that may have run templates that were compiled with coverage
    }
    return was_told_to_stop == 0 && was_interrupted == 0;
  }

  void on_pause(bool is_paused) {
    if (is_paused) {
      paused_since_.emplace();
    } else {
      search_.exclude_seconds(std::exchange(paused_since_, std::nullopt).value_or(Stopwatch()).seconds());
    }
    emit_(protocol::SearchPaused{is_paused});
  }

  // Only the tool knows the time of all workers together. A suspect runs to its end, since it may be a finding.
  bool is_time_up() const { return plan_.budget.seconds && was_told_to_stop != 0 && phase_ > Phase::suspects; }

  [[noreturn]] void cut_off(const Suspects& inputs) {
    end_job(protocol::CutOff{.inputs = inputs,
                             .running_path = origin_ == InputOrigin::search ? "" : running_input_,
                             .seconds = deadline_.seconds_in_one_case()});
  }

  void exchange_messages() {
    constexpr double kSecondsBetweenReadings = 0.1;
    constexpr std::uint64_t kMostLeakedBytes = 64 << 20;
    if (since_reading_.seconds() < kSecondsBetweenReadings) return;
    since_reading_ = {};
    const std::size_t known_before = known_.size();
    read_broadcasts();
    if (known_.size() != known_before) tell_watchdog_known_findings();
    if (since_progress_.seconds() >= kSecondsBetweenProgress) report_progress();
    // What a crashed case owned is never freed, so the process makes way for a new one.
    if (!has_survived_crash() || phase_ != Phase::mutants) memory_before_crashes_ = peak_memory();
    if (peak_memory() > memory_before_crashes_ + kMostLeakedBytes) was_told_to_stop = 1;
    if (phase_ == Phase::mutants && cuda_api::AllocationSites::instance().needs_new_process()) was_told_to_stop = 1;
  }

  void read_broadcasts() {
    for (protocol::Broadcast& broadcast : broadcasts_.take_new()) {
      match(
          broadcast,
          [this](protocol::KnownFinding& finding) {
            known_.insert(finding.id);
            if (finding.shrinker != plan_.worker) shrunk_elsewhere_.insert(finding.id);
          },
          [this](protocol::CorpusEntry& entry) {
            if (!plan_.skipped.contains(entry.path)) unread_.push_back(std::move(entry));
          });
    }
  }

  // An entry with features comes from this campaign, so some worker has run it.
  std::uint64_t count_unread_files() const {
    return std::count_if(unread_.begin(), unread_.end(), [](const auto& entry) { return entry.features.empty(); });
  }

  void report_progress() {
    since_progress_ = {};
    for (Finding& finding : search_.take_new_instances()) emit_(protocol::FindingSeen{std::move(finding)});
    const bool is_unbatched = has_gpu_ && !checker_.is_batched() && phase_ > Phase::suspects;
    Statistics statistics = search_.statistics();
    if (paused_since_) statistics.seconds -= paused_since_->seconds();
    emit_(protocol::SearchProgress{.statistics = std::move(statistics),
                                   .corpus_features = std::exchange(unreported_features_, {}),
                                   .known_counts = search_.take_known_counts(),
                                   .unread_inputs = count_unread_files(),
                                   .has_run_seeds = phase_ == Phase::mutants,
                                   .is_unbatched = is_unbatched,
                                   .suspect_failed_alone = suspect_failed_alone_});
    suspect_failed_alone_ = false;
  }

  void start_watchdog() {
    phase_ = Phase::suspects;
    harness::start_watchdog(
        {.on_result = [this](const CaseResult& result) { die(search_.fresh().with_history(result)); }}, settings_);
    deadline_.start();
  }

  // Call this only once the suspects have run: this process must report what they do, and not pass them on again.
  void set_retry_handlers() {
    phase_ = Phase::seeds;
    may_survive_crashes_ = plan_.may_survive_crashes || suspect_failed_alone_;
    const auto retry = [this](RetryCause cause) {
      return [this, cause](const Suspects& suspects) { end_with_suspects(cause, suspects); };
    };
    harness::set_retry_handlers({.in_batch = retry(RetryCause::batch_crashed),
                                 .after_surviving = retry(RetryCause::failed_after_survived_crash),
                                 .out_of_memory = retry(RetryCause::out_of_memory)});
    tell_watchdog_known_findings();
    memory_before_crashes_ = peak_memory();
  }

  void tell_watchdog_known_findings() const {
    if (phase_ > Phase::suspects) set_known_findings(plan_.target, known_, may_survive_crashes_);
  }

  [[noreturn]] void die(const CaseResult& result) {
    suspect_failed_alone_ |= phase_ == Phase::suspects;
    if (result.error.empty() && may_come_from_views(result)) go_on_without_views(result.input);
    protocol::KilledByCase last{.running_input = running_input_};
    for (const Finding& finding : result.findings) {
      if (known_.contains(finding.id(plan_.target))) ++last.known_counts[finding.id(plan_.target)];
    }
    shrinker_.add_findings(result, search_.statistics().cases + 1);
    if (!result.error.empty()) end_job(protocol::Failed{result.error});
    end_job(last);
  }

  [[noreturn]] void end_with_suspects(RetryCause cause, const Suspects& suspects) {
    end_job(protocol::RetryNeeded{.cause = cause, .suspects = suspects, .running_input = running_input_});
  }

  [[noreturn]] void end_job(const protocol::LastEvent& last) {
    // If another thread is ending the job, the process ends during this wait, unless that thread has crashed.
    if (!ending_.try_lock_for(std::chrono::seconds(5))) _exit(kExitError);
    report_progress();
    emit_(protocol::EdgeReport{gather_edges(devices_, checker_.first_run_is_final())});
    emit_(last);
    _exit(kExitClean);
  }

  const Settings& settings_;
  const protocol::SearchPlan& plan_;
  const Emit& emit_;
  protocol::BroadcastReader broadcasts_;
  KnownIds known_;
  KnownIds shrunk_elsewhere_;
  bool has_gpu_;
  Devices& devices_;
  CaseChecker checker_;
  Search search_;
  ShrinkTimer shrink_timer_{plan_.shrink_seconds, [this] { end_job(protocol::Done{}); }};
  FindingShrinker shrinker_;
  SearchDeadline deadline_{[this] { return is_time_up(); }, [this](const Suspects& inputs) { cut_off(inputs); }};
  std::timed_mutex ending_;  // a case may end just as another thread cuts it off

  std::atomic<Phase> phase_ = Phase::starting;
  std::deque<protocol::CorpusEntry> unread_;
  std::size_t next_suspect_ = 0;
  bool suspect_failed_alone_ = false;
  bool may_survive_crashes_ = false;
  std::size_t next_seed_path_ = 0;
  std::size_t first_inputs_ = 0;
  std::uint64_t mutants_ = 0;
  InputOrigin origin_ = InputOrigin::search;
  bool is_from_other_worker_ = false;
  std::string running_input_;  // its path or name; empty for a mutant or a suspect

  std::vector<bool> features_;
  std::vector<std::uint32_t> unreported_features_;
  std::uint64_t memory_before_crashes_ = 0;
  Stopwatch since_reading_;
  Stopwatch since_progress_;
  std::optional<Stopwatch> paused_since_;
};

}  // namespace

void run_fuzz_job(const protocol::FuzzJob& job, const Emit& emit) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { was_interrupted = 1; });
  for (const int signal : {SIGUSR1, SIGUSR2}) std::signal(signal, [](int) { was_told_to_stop = 1; });
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // the process ends without flushing
  Devices& devices = open_devices(job.settings, emit, /*prepares_fresh_processes=*/true);
  const std::optional<protocol::SearchPlan> plan =
      protocol::Channel(Descriptor(fcntl(protocol::kChannelDescriptor, F_DUPFD_CLOEXEC, 0)))
          .receive<protocol::SearchPlan>();
  if (!plan) end_process(kExitError);

  std::vector<std::string> arguments{own_executable(),
                                     fmt::format("-seed={}", plan->random_seed),
                                     "-verbosity=0",
                                     "-print_funcs=0",
                                     "-timeout=0",
                                     "-rss_limit_mb=0",
                                     "-report_slow_units=1000000",
                                     "-detect_leaks=0"};
  for (const char* signal : {"segv", "bus", "abrt", "ill", "fpe", "int", "term", "usr1", "usr2", "xfsz"}) {
    arguments.push_back(fmt::format("-handle_{}=0", signal));
  }
  WorkerLoop loop(job.settings, *plan, emit, devices);
  throw Error("libFuzzer ended by itself, with status {}", loop.run(std::move(arguments), /*is_searching=*/true));
}

}  // namespace warpdiff::harness
