#include "harness/run/other_threads.hpp"

#include <unistd.h>

#include "cuda/session/session_owner.hpp"
#include "devices/gpu/context.hpp"
#include "harness/run/alarm.hpp"
#include "harness/run/case_run.hpp"
#include "harness/run/fatal_signals.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

// As NVIDIA's runtime does at a thread's first call. The thread may go on to call the driver itself.
void make_context_current() try {
  if (const gpu::Context* gpu = watched.gpu) gpu->make_current();
} catch (const Error& failure) {
  cuda_api::Session::current()->result().give_up(failure.what());
}

struct CasesOwner : cuda_api::SessionOwner {
  void after_acquiring() override {
    make_context_current();
    give_thread_a_signal_stack();
  }

  bool runs_alone() const override { return !watched.is_batching; }

  void rerun_alone(std::string_view why) override {
    const std::string text =
        fmt::format("{} goes on in a new process, one case at a time: {}", (*running)->target().name, why);
    if (fatal_alarm == nullptr) report_fatal_finding({.message = text});
    if (notify) notify(text);
    raise_alarm(FatalCause::must_run_alone);
  }

  CaseRun* const* running = nullptr;  // the case thread's CaseRun::current()
  std::function<void(const std::string&)> notify;
};

CasesOwner& cases_owner() {
  static auto& owner = *new CasesOwner;
  return owner;
}

// Global, as the handlers of signals are.
std::terminate_handler original_terminate_handler = nullptr;
pid_t process_of_cases = 0;  // a process that the target forks has no watchdog

thread_local constinit const void* latest_thrower = nullptr;

bool is_other_thread_of_case() {
  return getpid() == process_of_cases && !cuda_api::is_case_thread() && !is_watchdog_thread && !watched.cases.empty();
}

Finding uncaught_exception_finding() {
  const std::string cause = "an uncaught " + current_exception_type();
  try {
    throw;
  } catch (const std::exception& thrown) {
    return host_crash(cause, ": " + printable(thrown.what()));
  } catch (...) {
    return host_crash(cause, "");
  }
}

void on_terminate() {
  if (is_other_thread_of_case() && std::current_exception()) {
    Finding finding = uncaught_exception_finding();
    raise_alarm(FatalCause::thread_ended, /*signal=*/0, &finding, latest_thrower);
  }
  // It was warpdiff's own exception that destroyed a std::thread before its join, so this is no crash of the target.
  CaseRun* run = CaseRun::current();
  if (run != nullptr && run->is_ending() && cuda_api::have_other_threads_called()) {
    const cuda_api::SessionLock lock;
    if (run->result().discarded && !run->result().is_left_early)
      run->state().result.give_up("a case was discarded before it had joined its threads: use std::jthread");
    run->abandon();
  }
  // Or it has met a noexcept function on its way out of a launch.
  if (run != nullptr && run->is_ending() && run->result().is_left_early) run->abandon();
  original_terminate_handler();
}

}  // namespace

void share_cases_with_other_threads() {
  cuda_api::become_case_thread(cases_owner());
  if (cases_owner().running == nullptr) cases_owner().running = &CaseRun::current();
}

void set_rerun_notifier(std::function<void(const std::string&)> notify) { cases_owner().notify = std::move(notify); }

CaseRun* case_holding_session() { return *cases_owner().running; }

void report_exit_of_thread(int status, const void* caller) {
  if (!is_other_thread_of_case()) return;
  Finding finding = host_crash("a call of exit", fmt::format("({})", status));
  raise_alarm(FatalCause::thread_ended, /*signal=*/0, &finding, caller);
}

void note_throw_of_thread(const void* thrower) { latest_thrower = thrower; }

void install_terminate_handler() {
  process_of_cases = getpid();
  original_terminate_handler = std::set_terminate(on_terminate);
}

}  // namespace warpdiff::harness
