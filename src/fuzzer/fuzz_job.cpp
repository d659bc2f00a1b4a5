#include "fuzzer/fuzz_job.hpp"

#include <csignal>

#include "fuzzer/coverage_job.hpp"
#include "fuzzer/fuzz_loop.hpp"
#include "input/file_format.hpp"

namespace warpdiff::fuzzer {
namespace {

volatile std::sig_atomic_t was_asked_to_stop = 0;

engine::Reducer::Listener stoppable_listener(const Emit& emit) {
  engine::Reducer::Listener listener = emitting_listener(emit);
  listener.wants_to_stop = [] { return was_asked_to_stop != 0; };
  return listener;
}

class JobLoop : public FuzzLoop {
 public:
  JobLoop(const protocol::Job& job, const Emit& emit)
      : job_(job),
        emit_(emit),
        known_(job.known.begin(), job.known.end()),
        devices_(open_devices(job.settings, emit)),
        architecture_(devices_.has_gpu() ? devices_.gpu().architecture() : job.settings.sim_architecture),
        judge_(devices_, engine::target_named(job.target)),
        search_(judge_, job.budget, known_),
        reducer_(examining_with(judge_), stoppable_listener(emit), known_, job.settings, job.shrink_seconds) {
    if (!job.suspects_folder.empty()) {
      queue_suspects(job.suspects_folder, judge_);
    } else if (job.known.empty()) {  // else an earlier process has run it, and perhaps died of it
      queue_first_inputs(judge_.target());
    }
    engine::prepare_last_words({[this](const protocol::Verdict& verdict) { die(verdict); },
                                [this](const std::string& folder) {
                                  leave({Event::Type::suspects, folder});
                                }},
                               job.settings.timeout_seconds);
  }

 private:
  engine::Search& search() override { return search_; }

  std::optional<input::Seed> next_seed() override {
    if (was_asked_to_stop != 0) return std::nullopt;
    seed_path_.clear();
    if (next_task_ == job_.tasks.size()) return FuzzLoop::next_seed();
    emit_({Event::Type::seed_taken});
    seed_path_ = job_.tasks[next_task_++].path;
    return input::Seed::load(seed_path_);
  }

  std::optional<input::Seed> interpret(ByteView data) override {
    if (was_asked_to_stop != 0) leave({Event::Type::done});
    try {
      return input::Seed(Bytes(data.begin(), data.end()), {});
    } catch (const Error& failure) {
      // libFuzzer does not write atomically, so another worker may be halfway through a file, or have been killed
      // there.
      if (!job_.shares_corpus)
        emit_({Event::Type::note, fmt::format("skipping a file in {}: {}", job_.corpus_folder, failure.what())});
      return std::nullopt;
    }
  }

  void on_verdict(const protocol::Verdict& verdict, const input::Seed* /*seed*/) override {
    const Stopwatch stopwatch;
    reducer_.note(verdict, search_.statistics().cases);
    const bool has_found = reducer_.shrink_all();
    search_.discount(stopwatch.seconds());
    if (!verdict.error.empty()) fail(seed_path_.empty() ? verdict.error : seed_path_ + ": " + verdict.error);
    if (has_found && !job_.keep_going) leave({Event::Type::done});
  }

  void before_turn() override {
    constexpr double kSecondsBetweenProgress = 0.5;
    if (was_asked_to_stop != 0 || (search_.is_exhausted() && !search_.has_set_aside())) leave({Event::Type::done});
    if (since_progress_.seconds() < kSecondsBetweenProgress) return;
    since_progress_ = {};
    emit_({.type = Event::Type::progress, .statistics = search_.statistics()});
  }

  void report_error(const std::string& why) override { leave({Event::Type::error, why}); }

  [[noreturn]] void die(const protocol::Verdict& verdict) {
    reducer_.note(verdict, search_.statistics().cases + 1);
    leave(verdict.error.empty() ? Event{Event::Type::died} : Event{Event::Type::error, verdict.error});
  }

  [[noreturn]] void leave(const Event& last) {
    emit_({.type = Event::Type::progress, .statistics = search_.statistics()});
    emit_(
        {.type = Event::Type::footprints, .footprints = gather_footprints(architecture_, judge_.screening_is_final())});
    emit_(last);
    _exit(kExitClean);
  }

  const protocol::Job& job_;
  const Emit& emit_;
  engine::KnownIds known_;
  engine::Devices& devices_;
  unsigned architecture_;  // asked early, since a GPU may not answer at the end
  engine::Judge judge_;
  engine::Search search_;
  engine::Reducer reducer_;
  std::size_t next_task_ = 0;
  std::string seed_path_;  // of the task in hand
  Stopwatch since_progress_;
};

}  // namespace

void run_fuzz_job(const protocol::Job& job, const Emit& emit) {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) std::signal(signal, [](int) { was_asked_to_stop = 1; });
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // the process ends without flushing
  std::vector<std::string> arguments{own_executable(),
                                     fmt::format("-seed={}", job.seed),
                                     fmt::format("-reload={:d}", job.shares_corpus),
                                     "-timeout=0",
                                     "-rss_limit_mb=0",
                                     "-report_slow_units=1000000",
                                     "-detect_leaks=0"};
  for (const char* signal : {"segv", "bus", "abrt", "ill", "fpe", "int", "term", "usr1"}) {
    arguments.push_back(fmt::format("-handle_{}=0", signal));
  }
  arguments.push_back(fs::absolute(job.corpus_folder));
  JobLoop loop(job, emit);
  throw Error("libFuzzer ended by itself, with status {}", loop.run(std::move(arguments), /*is_searching=*/true));
}

}  // namespace warpdiff::fuzzer
