// libFuzzer is given no folder, since it does not write atomically. The corpus arrives by the bulletin, and new inputs
// leave as events.
#include "harness/worker/fuzz_job.hpp"

#include <fcntl.h>

#include <csignal>

#include "harness/libfuzzer/fuzz_loop.hpp"
#include "harness/worker/coverage_job.hpp"
#include "results/protocol/broadcast_log.hpp"
#include "results/protocol/channel.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {
namespace {

using protocol::Broadcast;

volatile std::sig_atomic_t was_dismissed = 0;
volatile std::sig_atomic_t was_interrupted = 0;

class JobLoop : public FuzzLoop {
 public:
  JobLoop(const protocol::Job& job, const Emit& emit, Devices& devices)
      : FuzzLoop(job.settings.limits),
        job_(job),
        emit_(emit),
        bulletin_(job.bulletin),
        has_gpu_(devices.has_gpu()),
        devices_(devices),
        checker_(devices, target_named(job.target)),
        search_(checker_, job.budget, known_),
        reducer_(examining_with(checker_), listener(), known_, job.settings, job.shrink_seconds) {
    if (!job.may_batch) checker_.stop_batching("a batch ended its process, so its cases now run one at a time");
    queue_first_inputs(checker_.target());
    read_bulletin();
  }

 private:
  enum class Phase : std::uint8_t { unguarded, suspects, seeds, mutants };

  // Where the case in hand is from.
  enum class Origin : std::uint8_t { search, corpus, task };

  Search& search() override { return search_; }

  Reducer::Listener listener() {
    Reducer::Listener listener = emitting_listener(emit_);
    listener.on_reproducer = [this](Reproducer reproducer) {
      if (was_interrupted != 0) reproducer.stage = Reproducer::Stage::found;  // so that shrinking is taken up again
      emit_({.type = Event::Type::reproducer, .reproducer = std::move(reproducer)});
    };
    listener.wants_to_stop = [this](const Reproducer& reproducer) {
      read_bulletin();
      return was_interrupted != 0 || shrunk_elsewhere_.contains(reproducer.id());
    };
    return listener;
  }

  std::optional<input::Seed> next_seed() override {
    origin_ = Origin::search;
    in_hand_.clear();
    if (was_interrupted != 0) leave({Event::Type::done});
    if (phase_ == Phase::unguarded) start_watchdog();
    if (next_suspect_ < job_.suspects.size()) return input::Seed(job_.suspects[next_suspect_++]);
    if (phase_ == Phase::suspects) set_retry_handlers();
    keep_in_touch();
    if (was_dismissed != 0 || (phase_ == Phase::mutants && search_.is_exhausted())) return std::nullopt;
    if (std::optional<input::Seed> seed = next_of_corpus()) return seed;
    if (phase_ == Phase::mutants) return std::nullopt;
    if (std::optional<input::Seed> seed = next_of_job()) return seed;
    phase_ = Phase::mutants;
    report_progress();
    return std::nullopt;
  }

  std::optional<input::Seed> next_of_corpus() {
    const auto has = [this](std::uint32_t feature) { return feature < features_.size() && features_[feature]; };
    while (!unread_.empty()) {
      const Broadcast notice = std::move(unread_.front());
      unread_.pop_front();
      if (!notice.features.empty() && std::all_of(notice.features.begin(), notice.features.end(), has)) continue;
      try {
        input::Seed seed = input::Seed::load(notice.text, job_.settings.limits);
        origin_ = Origin::corpus;
        in_hand_ = notice.text;
        return seed;
      } catch (const Error& failure) {
        if (fs::exists(notice.text)) emit_({Event::Type::note, fmt::format("skipping {}", failure.what())});
      }
    }
    return std::nullopt;
  }

  std::optional<input::Seed> next_of_job() {
    if (next_task_ < job_.tasks.size()) {
      emit_({Event::Type::seed_taken});
      origin_ = Origin::task;
      in_hand_ = job_.tasks[next_task_++].path;
      return input::Seed::load(in_hand_, job_.settings.limits);
    }
    while (std::optional<input::Seed> seed = FuzzLoop::next_seed()) {
      const std::string name = fmt::format("first input {}", ++first_inputs_);
      if (job_.skipped.contains(name)) continue;
      in_hand_ = name;
      return seed;
    }
    return std::nullopt;
  }

  std::optional<input::Seed> interpret(ByteView /*data*/) override { return std::nullopt; }

  void on_verdict(const CaseResult& verdict, const input::Seed* /*seed*/) override {
    if (verdict.findings.empty() && verdict.error.empty()) return;
    has_convicted_ |= phase_ == Phase::suspects;
    const auto is_known = [this](const Finding& finding) { return known_.contains(finding.id(job_.target)); };
    if (verdict.error.empty() && std::all_of(verdict.findings.begin(), verdict.findings.end(), is_known)) return;
    if (has_survived_crash()) leave_suspects(Event::Type::doubt, {verdict.input});

    const Stopwatch stopwatch;
    set_known_findings(job_.target, {}, /*may_survive=*/false);  // what shrinking meets must be beyond doubt
    reducer_.note(verdict, search_.statistics().cases);
    const bool has_found = reducer_.shrink_all();
    search_.discount(stopwatch.seconds());
    if (!verdict.error.empty()) fail(origin_ == Origin::search ? verdict.error : in_hand_ + ": " + verdict.error);
    if (has_found && !job_.keep_going) leave({Event::Type::done});
    hurry_past_known();
  }

  void on_coverage(const CaseResult& result) override {
    if (result.hang() != nullptr) return;
    std::vector<std::uint32_t> fresh;
    for (const std::uint32_t feature :
         list_features(result.coverage.device_hits, result.coverage.host_hits, result.tolerance_used.share)) {
      if (feature >= features_.size()) features_.resize(feature + 1);
      if (!features_[feature]) fresh.push_back(feature);
      features_[feature] = true;
    }
    if (origin_ == Origin::corpus) {
      unreported_features_.insert(unreported_features_.end(), fresh.begin(), fresh.end());
    } else if (!fresh.empty()) {
      emit_({.type = Event::Type::input, .features = std::move(fresh), .inputs = {result.input}});
    }
  }

  void before_turn() override {
    if (search_.has_set_aside()) return;
    if (search_.is_exhausted()) leave({Event::Type::done, search_.statistics().why_inconclusive()});
    if (was_dismissed != 0) leave({Event::Type::done});
  }

  void report_error(const std::string& why) override { leave({Event::Type::error, why}); }

  void keep_in_touch() {
    constexpr double kSecondsBetweenReadings = 0.1;
    constexpr double kSecondsBetweenProgress = 0.5;
    constexpr std::uint64_t kMostLeakedBytes = 64 << 20;
    if (since_reading_.seconds() < kSecondsBetweenReadings) return;
    since_reading_ = {};
    const std::size_t known_before = known_.size();
    read_bulletin();
    if (known_.size() != known_before) hurry_past_known();
    if (since_progress_.seconds() >= kSecondsBetweenProgress) report_progress();
    // What a crashed case owned is never freed, so the process makes way for a new one.
    if (!has_survived_crash() || phase_ != Phase::mutants) memory_before_crashes_ = peak_memory();
    if (peak_memory() > memory_before_crashes_ + kMostLeakedBytes) was_dismissed = 1;
  }

  void read_bulletin() {
    for (Broadcast& notice : bulletin_.take_new()) {
      if (notice.type == Broadcast::Type::finding) {
        known_.insert(notice.text);
        if (notice.worker != job_.worker) shrunk_elsewhere_.insert(notice.text);
      } else if (!job_.skipped.contains(notice.text)) {
        unread_.push_back(std::move(notice));
      }
    }
  }

  void report_progress() {
    since_progress_ = {};
    const bool is_unbatched = has_gpu_ && !checker_.is_batched() && phase_ > Phase::suspects;
    emit_({.type = Event::Type::progress,
           .statistics = search_.statistics(),
           .features = std::exchange(unreported_features_, {}),
           .pace = {phase_ == Phase::mutants, is_unbatched, search_.take_known_counts(),
                    std::exchange(has_convicted_, false)}});
  }

  void start_watchdog() {
    phase_ = Phase::suspects;
    harness::start_watchdog({[this](const CaseResult& verdict) { die(verdict); }, {}}, job_.settings);
  }

  // Not before the suspects have run, since this process is the one to settle what they do.
  void set_retry_handlers() {
    phase_ = Phase::seeds;
    may_survive_crashes_ = job_.may_survive_crashes || has_convicted_;
    harness::set_retry_handlers({[this](const Suspects& all) { leave_suspects(Event::Type::suspects, all); },
                                 [this](const Suspects& all) { leave_suspects(Event::Type::doubt, all); },
                                 [this](const Suspects& all) { leave_suspects(Event::Type::out_of_memory, all); }});
    hurry_past_known();
    memory_before_crashes_ = peak_memory();
  }

  void hurry_past_known() const {
    if (phase_ > Phase::suspects) set_known_findings(job_.target, known_, may_survive_crashes_);
  }

  [[noreturn]] void die(const CaseResult& verdict) {
    has_convicted_ |= phase_ == Phase::suspects;
    Event last{Event::Type::died, in_hand_};
    for (const Finding& finding : verdict.findings) {
      if (known_.contains(finding.id(job_.target))) ++last.pace.known_counts[finding.id(job_.target)];
    }
    reducer_.note(verdict, search_.statistics().cases + 1);
    leave(verdict.error.empty() ? last : Event{Event::Type::error, verdict.error});
  }

  [[noreturn]] void leave_suspects(Event::Type why, const Suspects& suspects) {
    leave({.type = why, .text = in_hand_, .inputs = suspects});
  }

  [[noreturn]] void leave(const Event& last) {
    report_progress();
    emit_({.type = Event::Type::footprints, .footprints = gather_footprints(devices_, checker_.first_run_is_final())});
    emit_(last);
    _exit(kExitClean);
  }

  const protocol::Job& job_;
  const Emit& emit_;
  protocol::BroadcastReader bulletin_;
  KnownIds known_;
  KnownIds shrunk_elsewhere_;
  bool has_gpu_;
  Devices& devices_;
  CaseChecker checker_;
  Search search_;
  Reducer reducer_;

  Phase phase_ = Phase::unguarded;
  std::deque<Broadcast> unread_;
  std::size_t next_suspect_ = 0;
  bool has_convicted_ = false;
  bool may_survive_crashes_ = false;
  std::size_t next_task_ = 0;
  std::size_t first_inputs_ = 0;
  Origin origin_ = Origin::search;
  std::string in_hand_;  // its path or name, unless it is a mutant or a suspect

  std::vector<bool> features_;
  std::vector<std::uint32_t> unreported_features_;
  std::uint64_t memory_before_crashes_ = 0;
  Stopwatch since_reading_;
  Stopwatch since_progress_;
};

}  // namespace

void run_fuzz_job(const protocol::Job& first_job, const Emit& emit) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { was_interrupted = 1; });
  for (const int signal : {SIGUSR1, SIGUSR2}) std::signal(signal, [](int) { was_dismissed = 1; });
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // the process ends without flushing
  Devices& devices = open_devices(first_job.settings, emit);
  const std::optional<protocol::Job> job =
      protocol::Channel(Descriptor(fcntl(protocol::kChannelDescriptor, F_DUPFD_CLOEXEC, 0))).receive_job();
  if (!job) end_process(kExitError);

  std::vector<std::string> arguments{
      own_executable(),  fmt::format("-seed={}", job->seed), "-verbosity=0",   "-print_funcs=0", "-timeout=0",
      "-rss_limit_mb=0", "-report_slow_units=1000000",       "-detect_leaks=0"};
  for (const char* signal : {"segv", "bus", "abrt", "ill", "fpe", "int", "term", "usr1", "usr2", "xfsz"}) {
    arguments.push_back(fmt::format("-handle_{}=0", signal));
  }
  JobLoop loop(*job, emit, devices);
  throw Error("libFuzzer ended by itself, with status {}", loop.run(std::move(arguments), /*is_searching=*/true));
}

}  // namespace warpdiff::harness
