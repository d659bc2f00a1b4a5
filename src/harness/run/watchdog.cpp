#include "harness/run/watchdog.hpp"

#include <atomic>
#include <mutex>
#include <thread>

#include "cuda/session/session_owner.hpp"
#include "devices/gpu/context.hpp"
#include "devices/heartbeat.hpp"
#include "harness/run/alarm.hpp"
#include "harness/run/case_run.hpp"
#include "harness/run/front_end.hpp"
#include "harness/run/other_threads.hpp"
#include "support/process.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {
namespace {

Suspects inputs_of(CaseRuns runs) {
  Suspects suspects;
  for (const auto& run : runs) suspects.push_back(run->input_so_far());
  return suspects;
}

class Watchdog {
 public:
  Watchdog(FatalHandlers handlers, const Settings& settings)
      : handlers_(std::move(handlers)), timeout_seconds_(settings.timeout_seconds) {
    alarm_.memory_limit = settings.memory_limit ? *settings.memory_limit : usable_memory() / 2;
    if (is_over_memory_limit()) throw Error("before any case has run, the program takes {}", describe_memory_limit());
    sem_init(&alarm_.ready, /*pshared=*/0, /*value=*/0);
  }

  Alarm& alarm() { return alarm_; }

  void set_retry_handlers(RetryHandlers handlers) {
    retry_ = std::move(handlers);
    alarm_.may_retry = true;
  }

  void set_tick_handler(std::function<void(bool)> handler) {
    on_tick_ = std::move(handler);
    has_tick_handler_ = true;
  }

  void set_known_findings(const std::string& target, const std::set<std::string>& ids) {
    const std::lock_guard lock(known_mutex_);
    target_ = target;
    known_ = ids;
  }

  // The body of its thread.
  void run() {
    is_watchdog_thread = true;
    // Allocate now, so that glibc makes this thread's arena before a crash can leave the main one locked.
    CaseResult result{.error = fmt::format("{:64}", "")};
    watch();
    stop_other_threads();
    try {
      retry_if_cause_is_unclear(watched.cases);
      result = explain(watched.cases);
    } catch (const std::exception& failure) {
      result.error = fmt::format("a case ended its process, and could not be saved: {}", failure.what());
    }
    result.is_fatal = true;
    handlers_.on_result(result);
  }

 private:
  // Returns once the alarm is raised.
  void watch() {
    constexpr long kMillisecondsBetweenChecks = 40;  // a case can take about 100 MB in this time
    std::uint64_t beats = 0;
    Stopwatch since_progress;
    for (Stopwatch slept; !wait_for_alarm(kMillisecondsBetweenChecks); slept = {}) {
      const bool was_suspended = slept.seconds() > 3;  // Ctrl-Z or a debugger stopped the case too
      const std::uint64_t earlier_beats = std::exchange(beats, Heartbeat::beats());
      const bool has_progressed = beats != earlier_beats;
      if (is_over_memory_limit()) {
        // A short case is left to reach its end, since its input is incomplete in the middle of a draw.
        const bool was_over = alarm_.is_over_memory_limit.exchange(true);
        if (was_over && !has_progressed && !alarm_.is_raised) pthread_kill(case_thread_, probe_signal());
      }
      if (has_progressed || Heartbeat::is_paused() || watched.cases.empty() || was_suspended) {
        since_progress = {};
      } else if (is_hung_after(since_progress.seconds())) {
        if (raise_alarm_for_hang()) return;
      }
      if (has_tick_handler_ && !alarm_.is_raised) on_tick_(has_progressed);
    }
  }

  bool wait_for_alarm(long milliseconds) {
    constexpr long kSecond = 1'000'000'000;
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    const long nanoseconds = now.tv_nsec + milliseconds * 1'000'000;
    const timespec deadline{.tv_sec = now.tv_sec + nanoseconds / kSecond, .tv_nsec = nanoseconds % kSecond};
    return sem_timedwait(&alarm_.ready, &deadline) == 0;
  }

  bool is_over_memory_limit() const { return alarm_.memory_limit != 0 && peak_memory() > alarm_.memory_limit; }

  std::string describe_memory_limit() const {
    return fmt::format("more than {} (--memory-limit raises the limit)", describe_size(alarm_.memory_limit));
  }

  bool is_hung_after(double stalled_seconds) {
    if (timeout_seconds_ <= 0) return false;
    if (stalled_seconds >= timeout_seconds_) return true;
    const double timeout_if_known = std::max(timeout_seconds_ / 20, 0.5);
    if (stalled_seconds < timeout_if_known || watched.cases.size() != 1 || !alarm_.may_retry) return false;
    const std::lock_guard lock(known_mutex_);
    return known_.contains(hang().id(target_));
  }

  // The finding for a hang now: in the kernels that the host waits for, or else in host code.
  Finding hang() const {
    const gpu::Context* gpu = watched.gpu;
    const std::string limit = fmt::format("did not end within {} s (--timeout raises the limit)", timeout_seconds_);
    const std::optional<Finding> on_gpu = gpu != nullptr ? gpu->hang(limit) : std::nullopt;
    return on_gpu ? *on_gpu : host_finding(Kind::hang, "host code", "the host code " + limit);
  }

  // Returns false if another thread has raised it first.
  bool raise_alarm_for_hang() {
    if (alarm_.is_raised.exchange(true)) return false;
    alarm_.finding = hang();
    if (alarm_.finding.side == Side::host) {
      pthread_kill(case_thread_, probe_signal());  // for its stack
      wait_for_alarm(1000);
    }
    return true;
  }

  // Keeps the threads that have not failed from changing the case while it is reported. One of them may be waiting for
  // the GPU for ever, or be in a simulated kernel, which will end.
  void stop_other_threads() const {
    constexpr int kMostTries = 20;  // the thread that failed waits for 30 s
    if (alarm_.holds_session || !(alarm_.is_from_other_thread || cuda_api::is_session_shared())) return;
    for (int tries = 0; tries < kMostTries; ++tries) {
      if (cuda_api::try_to_keep_session(std::chrono::seconds(1)) || !Heartbeat::is_paused()) return;
    }
  }

  // Whether the failure came while warpdiff's own code ran, such as the simulator.
  bool is_in_own_code() const {
    if (!Heartbeat::is_paused()) return false;
    if (alarm_.cause == FatalCause::memory) return true;
    const bool is_crash = alarm_.cause == FatalCause::signal || alarm_.cause == FatalCause::sanitizer;
    // Unless the target has threads, one that crashes while the driver compiles is the driver's.
    return is_crash && (alarm_.holds_session || !cuda_api::have_other_threads_called());
  }

  // Returns only if one case, or none, is the cause.
  void retry_if_cause_is_unclear(CaseRuns runs) const {
    if (alarm_.may_retry && alarm_.cause == FatalCause::memory) retry_.out_of_memory(inputs_of(runs));
    if (alarm_.has_survived_crash) retry_.after_surviving(inputs_of(runs));
    if (is_in_own_code()) return;
    if (alarm_.may_retry) {
      if (runs.size() > 1 || alarm_.cause == FatalCause::must_run_alone) retry_.in_batch(inputs_of(runs));
    } else if (runs.size() > 1 || (!runs.empty() && watched.is_batching)) {
      // Even for one case: the tool would take its result for that of the next file in a replay's order.
      handlers_.on_suspects(inputs_of(runs));
    }
  }

  CaseResult explain(CaseRuns runs) {
    if (!runs.empty() && !is_in_own_code()) return add_finding_to(*runs.front());
    if (alarm_.cause == FatalCause::memory)
      return {.error = "warpdiff's own work on a case takes " + describe_memory_limit()};
    return {.error =
                fmt::format("warpdiff's own code ended with {}: the target may have corrupted host memory earlier, "
                            "which AddressSanitizer would show; if not, this is a bug in warpdiff",
                            alarm_.cause == FatalCause::signal ? signal_name(alarm_.signal) : alarm_.finding.message)};
  }

  CaseResult add_finding_to(CaseRun& run) {
    if (alarm_.cause == FatalCause::signal) {
      run.report_crash(signal_name(alarm_.signal), "", alarm_.stack);
    } else if (alarm_.cause == FatalCause::memory && !run.state().huge.past_limit.empty()) {
      run.state().result.give_up("a case has taken too much memory, and " + run.state().huge.past_limit);
    } else if (alarm_.cause == FatalCause::memory) {
      run.report_crash("too much memory in use", ": " + describe_memory_limit(), alarm_.stack);
    } else if (alarm_.cause != FatalCause::abandoned) {
      alarm_.finding.stack = alarm_.stack.frames();
      run.state().report(alarm_.finding);
    }
    CaseResult result = run.snapshot();
    if (front_end == nullptr) return result;
    for (Finding& finding : result.findings) {
      const bool has_only_addresses = !finding.stack.empty() && finding.stack.front().function.empty();
      if (has_only_addresses) front_end->add_stack(finding);
    }
    return result;
  }

  FatalHandlers handlers_;
  RetryHandlers retry_;
  std::function<void(bool)> on_tick_;
  std::atomic<bool> has_tick_handler_ = false;
  double timeout_seconds_;
  pthread_t case_thread_ = pthread_self();
  Alarm alarm_;

  std::mutex known_mutex_;
  std::string target_;
  std::set<std::string> known_;
};

// Global, since it serves the process's signal handlers. It is never destroyed, since its thread runs to the end.
Watchdog* watchdog = nullptr;

}  // namespace

void start_watchdog(FatalHandlers handlers, const Settings& settings) {
  watchdog = new Watchdog(std::move(handlers), settings);
  fatal_alarm = &watchdog->alarm();
  install_fatal_handlers();
  install_terminate_handler();
  std::thread(&Watchdog::run, watchdog).detach();
}

void set_retry_handlers(RetryHandlers handlers) { watchdog->set_retry_handlers(std::move(handlers)); }

void set_known_findings(const std::string& target, const std::set<std::string>& ids, bool may_survive) {
  may_survive &= front_end == nullptr;  // an interpreter cannot go on after a jump out of its frames
  std::uint64_t signals = 0;
  for (const int signal : kFatalSignals) {
    if (may_survive && ids.contains(host_crash(signal_name(signal), "").id(target))) signals |= 1ULL << signal;
  }
  fatal_alarm->survivable_signals = signals;
  watchdog->set_known_findings(target, ids);
}

void set_tick_handler(std::function<void(bool)> handler) { watchdog->set_tick_handler(std::move(handler)); }

Suspects running_inputs() { return inputs_of(watched.cases); }

bool has_survived_crash() { return fatal_alarm != nullptr && fatal_alarm->has_survived_crash; }

}  // namespace warpdiff::harness
