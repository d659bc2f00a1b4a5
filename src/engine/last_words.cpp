#include "engine/last_words.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "engine/runner.hpp"
#include "input/file_format.hpp"
#include "runtime/faults.hpp"
#include "support/files.hpp"
#include "support/heartbeat.hpp"
#include "support/process.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::engine {
namespace {

struct Guard {
  LastWords words;
  double timeout_seconds = 0;
  struct sigaction previous_abort_action {};

  sem_t alarm{};  // posted once the cause is set
  std::atomic<bool> is_dying = false;
  int signal = 0;
  Finding finding;
};

Guard* guard = nullptr;  // never destroyed: its thread runs to the end
std::atomic<const gpu::Context*> watched_gpu = nullptr;
thread_local bool is_guard_thread = false;

[[noreturn]] void raise_alarm(int signal, Finding* finding) {
  if (is_guard_thread) _exit(kExitError);
  if (!guard->is_dying.exchange(true)) {
    guard->signal = signal;
    if (finding != nullptr) std::swap(guard->finding, *finding);
    sem_post(&guard->alarm);
  }
  // If the report itself gets stuck, the process must still end.
  const Stopwatch waited;
  while (waited.seconds() < 30) sleep(1);
  _exit(kExitError);
}

void handle_signals() {
  static std::array<char, 1 << 16> spare_stack;
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = [](int signal) { raise_alarm(signal, nullptr); };
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigaction(signal, &action, nullptr);
  sigaction(SIGABRT, &action, &guard->previous_abort_action);
}

Finding hang() {
  const gpu::Context* gpu = watched_gpu;
  const std::string limit = fmt::format("did not end within {} s (--timeout raises the limit)", guard->timeout_seconds);
  if (gpu == nullptr || gpu->launch_in_flight().kernel == nullptr) {
    return {Kind::hang, named_place("host code"), "the host code " + limit};
  }
  const runtime::Launch launch = gpu->launch_in_flight();
  return {Kind::hang, runtime::kernel_place(*launch.kernel), describe(launch) + " " + limit};
}

Finding wait_for_death() {
  std::uint64_t beats = 0;
  Stopwatch silence;
  for (;;) {
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    ++deadline.tv_sec;
    const Stopwatch slept;
    if (sem_timedwait(&guard->alarm, &deadline) == 0) {
      return guard->signal != 0 ? host_crash(signal_name(guard->signal), "") : guard->finding;
    }
    const bool was_suspended = slept.seconds() > 3;  // Ctrl-Z or a debugger stopped the case too
    if (std::exchange(beats, Heartbeat::beats()) != beats || Heartbeat::is_paused() || Runner::in_flight().empty() ||
        was_suspended) {
      silence = {};
    } else if (guard->timeout_seconds > 0 && silence.seconds() >= guard->timeout_seconds &&
               !guard->is_dying.exchange(true)) {
      return hang();
    }
  }
}

std::string save_suspects(CaseRuns runs) {
  std::string folder = fs::temp_directory_path() / "warpdiff-suspects-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw Error("cannot create {}: {}", folder, std::strerror(errno));
  for (std::size_t index = 0; index < runs.size(); ++index) {
    write_file(fmt::format("{}/{:04}", folder, index), input::encode(runs[index]->verdict().input));
  }
  return folder;
}

Verdict blame(CaseRun& run, Finding finding) {
  if (guard->signal != 0) {
    run.report_crash(signal_name(guard->signal), "");
  } else {
    run.state().report(std::move(finding));
  }
  return run.verdict();
}

void speak() {
  is_guard_thread = true;
  std::string cause = fmt::format("{:64}", "");  // gives this thread an allocator of its own while all is well
  const Finding finding = wait_for_death();
  cause = guard->signal != 0 ? signal_name(guard->signal) : finding.message;
  const CaseRuns runs = Runner::in_flight();
  Verdict verdict;
  if (runs.empty() || (guard->signal != 0 && Heartbeat::is_paused())) {
    verdict.error = fmt::format(
        "warpdiff's own code ended with {}: the target may have corrupted host memory earlier, "
        "which AddressSanitizer would show; if not, this is a bug in warpdiff",
        cause);
  } else if (runs.size() == 1) {
    verdict = blame(*runs.front(), finding);
  } else {
    try {
      guard->words.on_suspects(save_suspects(runs));
    } catch (const std::exception& failure) {
      verdict.error = fmt::format("{}, in a batch that could not be taken apart: {}", cause, failure.what());
    }
  }
  verdict.is_fatal = true;
  guard->words.on_verdict(verdict);
}

}  // namespace

void prepare_last_words(LastWords words, double timeout_seconds) {
  guard = new Guard{std::move(words), timeout_seconds};
  sem_init(&guard->alarm, 0, 0);
  handle_signals();
  std::thread(speak).detach();
}

void watch_gpu(const gpu::Context& context) { watched_gpu = &context; }

void die_of(Finding finding) {
  if (guard != nullptr) raise_alarm(0, &finding);
  fmt::print(stderr, "warpdiff: {}\n", finding.message);
  std::abort();
}

void abort_unguarded() {
  if (guard != nullptr) sigaction(SIGABRT, &guard->previous_abort_action, nullptr);
  std::abort();
}

}  // namespace warpdiff::engine
