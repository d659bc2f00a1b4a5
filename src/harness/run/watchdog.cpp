#include "harness/run/watchdog.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <thread>

#include "devices/faults.hpp"
#include "devices/heartbeat.hpp"
#include "harness/run/runner.hpp"
#include "results/findings/source_place.hpp"
#include "support/hash.hpp"
#include "support/process.hpp"
#include "support/stopwatch.hpp"

// Defined only if a sanitizer is linked.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
__attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)());
__attribute__((weak)) int __asan_report_present();
__attribute__((weak)) const char* __asan_get_report_description();
__attribute__((weak)) int __asan_get_report_access_type();
__attribute__((weak)) std::size_t __asan_get_report_access_size();
__attribute__((weak)) void __ubsan_get_current_report_data(const char** kind, const char** message, const char** file,
                                                           unsigned* line, unsigned* column, char** address);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace warpdiff::harness {
namespace {

constexpr std::array kFatalSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

// Asks the thread that runs cases where it is.
int probe_signal() { return SIGRTMIN + 3; }

enum class Cause : std::uint8_t { signal, sanitizer, memory, finding };

struct Guard {
  FatalHandlers words;
  double timeout_seconds = 0;
  std::uint64_t memory_limit = 0;
  pthread_t case_thread = pthread_self();
  struct sigaction previous_abort_action {};

  RetryHandlers doubts;
  std::atomic<bool> has_doubts = false;
  std::atomic<bool> has_survived = false;
  std::atomic<bool> is_over_limit = false;
  std::atomic<std::uint64_t> survivable_signals = 0;  // a bit for each
  std::mutex known_lock;
  std::string target;
  std::set<std::string> known;

  sem_t alarm{};  // posted once the cause is set
  std::atomic<bool> is_dying = false;
  Cause cause = Cause::finding;
  int signal = 0;
  Finding finding;
  HostStack stack;

  bool knows(const Finding& one) {
    const std::lock_guard lock(known_lock);
    return known.contains(one.id(target));
  }
};

Guard* guard = nullptr;  // never destroyed: its thread runs to the end
std::atomic<const gpu::Context*> watched_gpu = nullptr;
thread_local bool is_guard_thread = false;
thread_local bool is_tracing = false;

[[noreturn]] void raise_alarm(Cause cause, int signal, Finding* finding) {
  if (is_guard_thread) _exit(kExitError);
  if (!guard->is_dying.exchange(true)) {
    guard->cause = cause;
    guard->signal = signal;
    if (finding != nullptr) std::swap(guard->finding, *finding);
    is_tracing = true;
    if (cause != Cause::finding) guard->stack.capture();
  }
  if (is_tracing) sem_post(&guard->alarm);  // also after a second signal, from walking a ruined stack
  // If the report itself gets stuck, the process must still end.
  const Stopwatch waited;
  while (waited.seconds() < 30) sleep(1);
  _exit(kExitError);
}

void on_fatal_signal(int signal) {
  CaseRun* run = CaseRun::current();
  if (run != nullptr && (guard->survivable_signals >> signal & 1) != 0 && !Heartbeat::is_paused() && !guard->is_dying) {
    guard->has_survived = true;
    run->escape_from(signal);
  }
  raise_alarm(Cause::signal, signal, nullptr);
}

void on_probe(int /*signal*/) {
  if (guard->is_dying) {
    guard->stack.capture();
    sem_post(&guard->alarm);
  } else if (CaseRun::current() != nullptr) {
    raise_alarm(Cause::memory, 0, nullptr);
  }
}

void handle_signals() {
  static std::array<char, 1 << 17> spare_stack;
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  sigaction(SIGABRT, nullptr, &guard->previous_abort_action);
  struct sigaction action {};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  for (const int signal : kFatalSignals) sigaction(signal, &action, nullptr);
  action.sa_handler = on_probe;
  sigaction(probe_signal(), &action, nullptr);
}

void on_undefined_behaviour() {
  if (guard == nullptr || __ubsan_get_current_report_data == nullptr) return;
  const char* kind = "";
  const char* message = "";
  const char* file = "";
  unsigned line = 0;
  unsigned column = 0;
  char* address = nullptr;
  __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
  Finding finding = host_crash(fmt::format("UBSan's {}", kind), fmt::format(": {}", message));
  if (line != 0) {
    finding.place = source_place({{"", file, line}});
    finding.place.key = stable_hash(kind, finding.place.key);
  }
  raise_alarm(Cause::sanitizer, 0, &finding);
}

void on_sanitizer_death() {
  Finding finding = host_crash("a sanitizer's report", "");
  if (__asan_report_present != nullptr && __asan_report_present() != 0) {
    const std::size_t size = __asan_get_report_access_size();
    const char* access = __asan_get_report_access_type() != 0 ? "store" : "load";
    finding = host_crash(fmt::format("AddressSanitizer's {}", __asan_get_report_description()),
                         size == 0 ? "" : fmt::format(": a {}-byte {}", size, access));
  }
  raise_alarm(Cause::sanitizer, 0, &finding);
}

Finding hang() {
  const gpu::Context* gpu = watched_gpu;
  const std::string limit = fmt::format("did not end within {} s (--timeout raises the limit)", guard->timeout_seconds);
  if (gpu == nullptr || gpu->launch_in_flight().kernel == nullptr) {
    return {Kind::hang, named_place("host code"), "the host code " + limit};
  }
  const Launch launch = gpu->launch_in_flight();
  return {Kind::hang, devices::kernel_place(*launch.kernel), describe(launch) + " " + limit};
}

bool is_hung_after(double silent_seconds) {
  const double limit = guard->timeout_seconds;
  const double limit_if_known = std::max(limit / 20, 0.5);
  if (limit <= 0 || silent_seconds < std::min(limit, limit_if_known)) return false;
  return silent_seconds >= limit || (Runner::in_flight().size() == 1 && guard->has_doubts && guard->knows(hang()));
}

bool wait_for_alarm(long milliseconds) {
  constexpr long kSecond = 1'000'000'000;
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  const long nanoseconds = deadline.tv_nsec + milliseconds * 1'000'000;
  deadline = {deadline.tv_sec + nanoseconds / kSecond, nanoseconds % kSecond};
  return sem_timedwait(&guard->alarm, &deadline) == 0;
}

void wait_for_death() {
  constexpr long kMillisecondsBetweenLooks = 40;  // a case can take about 100 MB in this time
  std::uint64_t beats = 0;
  Stopwatch silence;
  for (Stopwatch slept; !wait_for_alarm(kMillisecondsBetweenLooks); slept = {}) {
    const bool was_suspended = slept.seconds() > 3;  // Ctrl-Z or a debugger stopped the case too
    const bool has_moved = std::exchange(beats, Heartbeat::beats()) != beats;
    if (guard->memory_limit != 0 && peak_memory() > guard->memory_limit) {
      // A short case is left to reach its end, since its input is not whole in the middle of a draw.
      if (guard->is_over_limit.exchange(true) && !has_moved && !guard->is_dying)
        pthread_kill(guard->case_thread, probe_signal());
    }
    if (has_moved || Heartbeat::is_paused() || Runner::in_flight().empty() || was_suspended) {
      silence = {};
    } else if (is_hung_after(silence.seconds()) && !guard->is_dying.exchange(true)) {
      guard->finding = hang();
      if (guard->finding.place.key != named_place("host code").key) return;
      pthread_kill(guard->case_thread, probe_signal());
      wait_for_alarm(1000);
      return;
    }
  }
}

std::string over_the_limit() {
  return fmt::format("more than {} (--memory-limit raises the limit)", describe_size(guard->memory_limit));
}

Verdict blame(CaseRun& run) {
  if (guard->cause == Cause::signal) {
    run.report_crash(signal_name(guard->signal), "", guard->stack);
  } else if (guard->cause == Cause::memory) {
    run.report_crash("too much memory in use", ": " + over_the_limit(), guard->stack);
  } else {
    guard->finding.stack = guard->stack.frames();
    run.state().report(guard->finding);
  }
  return run.verdict();
}

Verdict explain(CaseRuns runs) {
  const Cause cause = guard->cause;
  const std::string what = cause == Cause::signal ? signal_name(guard->signal) : guard->finding.message;
  if (runs.empty() || (cause != Cause::finding && Heartbeat::is_paused())) {
    if (cause == Cause::memory) return {.error = "warpdiff's own work on a case takes " + over_the_limit()};
    return {.error =
                fmt::format("warpdiff's own code ended with {}: the target may have corrupted host memory earlier, "
                            "which AddressSanitizer would show; if not, this is a bug in warpdiff",
                            what)};
  }
  return blame(*runs.front());
}

Suspects inputs_of(CaseRuns runs) {
  Suspects suspects;
  for (const auto& run : runs) suspects.push_back(run->recorder().snapshot());
  return suspects;
}

void speak() {
  is_guard_thread = true;
  Verdict verdict{.error = fmt::format("{:64}", "")};  // gives this thread an allocator of its own while all is well
  wait_for_death();
  const CaseRuns runs = Runner::in_flight();
  try {
    if (guard->has_doubts && guard->cause == Cause::memory) guard->doubts.out_of_memory(inputs_of(runs));
    if (guard->has_survived) guard->doubts.after_surviving(inputs_of(runs));
    // A replay's verdict would be taken for that of the next file in turn.
    const bool is_out_of_turn = !guard->has_doubts && !runs.empty() && Runner::is_batching();
    if ((runs.size() > 1 || is_out_of_turn) && (guard->cause == Cause::finding || !Heartbeat::is_paused()))
      (guard->has_doubts ? guard->doubts.in_batch : guard->words.on_suspects)(inputs_of(runs));
    verdict = explain(runs);
  } catch (const std::exception& failure) {
    verdict.error = fmt::format("a case ended its process, and could not be saved: {}", failure.what());
  }
  verdict.is_fatal = true;
  guard->words.on_verdict(verdict);
}

}  // namespace

void start_watchdog(FatalHandlers words, const protocol::Settings& settings) {
  guard = new Guard{std::move(words), settings.timeout_seconds,
                    settings.memory_limit ? *settings.memory_limit : usable_memory() / 2};
  if (guard->memory_limit != 0 && peak_memory() > guard->memory_limit)
    throw Error("before any case has run, the program takes {}", over_the_limit());
  sem_init(&guard->alarm, 0, 0);
  handle_signals();
  if (__sanitizer_set_death_callback != nullptr) __sanitizer_set_death_callback(on_sanitizer_death);
  std::thread(speak).detach();
}

void set_retry_handlers(RetryHandlers doubts) {
  guard->doubts = std::move(doubts);
  guard->has_doubts = true;
}

void set_known_findings(const std::string& target, const std::set<std::string>& ids, bool may_survive) {
  std::uint64_t signals = 0;
  for (const int signal : kFatalSignals) {
    if (may_survive && ids.contains(host_crash(signal_name(signal), "").id(target))) signals |= 1ULL << signal;
  }
  guard->survivable_signals = signals;
  const std::lock_guard lock(guard->known_lock);
  guard->target = target;
  guard->known = ids;
}

bool has_survived_crash() { return guard != nullptr && guard->has_survived; }

// A search cannot afford a system call for each case, and need not know which one it was.
void check_memory() {
  if (guard == nullptr || guard->memory_limit == 0) return;
  if (guard->has_doubts ? guard->is_over_limit.load() : peak_memory() > guard->memory_limit)
    raise_alarm(Cause::memory, 0, nullptr);
}

void watch_gpu(const gpu::Context& context) { watched_gpu = &context; }

void die_of(Finding finding) {
  if (guard != nullptr) raise_alarm(Cause::finding, 0, &finding);
  fmt::print(stderr, "warpdiff: {}\n", finding.message);
  std::abort();
}

void abort_with_original_handler() {
  if (guard != nullptr) sigaction(SIGABRT, &guard->previous_abort_action, nullptr);
  std::abort();
}

}  // namespace warpdiff::harness

// UBSan calls it before each report, even one that it would go on from.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void __ubsan_on_report() { warpdiff::harness::on_undefined_behaviour(); }
