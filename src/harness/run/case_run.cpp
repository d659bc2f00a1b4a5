#include "harness/run/case_run.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <warpdiff/warpdiff.hpp>

#include "cuda/api/foreign_libraries.hpp"
#include "cuda/session/session_owner.hpp"
#include "devices/heartbeat.hpp"
#include "harness/run/alarm.hpp"
#include "harness/run/host_operands.hpp"
#include "harness/run/other_threads.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

struct RunningCase : Case {};

// The simulator never ran the kernels of a library such as cuDNN, so a wrong result there says nothing about the
// target.
void drop_findings_if_simulator_was_bypassed(devices::CaseState& state) {
  CaseResult& result = state.result;
  if (state.device_kind != DeviceKind::sim) return;
  const std::string why = cuda_api::why_kernels_are_hidden();
  if (why.empty()) return;
  const auto may_be_due_to_bypass = [](const Finding& finding) {
    return is_symptom(finding) || finding.kind == Kind::uninitialized_read;
  };
  if (std::erase_if(result.findings, may_be_due_to_bypass) != 0 && result.error.empty()) result.error = why;
}

}  // namespace

void Scheduler::run_from(CaseRun& first) {
  trace_host_operands(nullptr);  // from now on, this thread switches the tracing calls off as it meets them
  CaseRun* next = &first;
  while (next != nullptr) {
    caller_.switch_to(next->fiber_);
    CaseRun* abandoned = std::exchange(abandoned_, nullptr);
    if (abandoned == nullptr) return;
    next = after(*abandoned, /*has_ended=*/true);
  }
}

CaseRun::CaseRun(std::unique_ptr<devices::Device> device, const Settings& settings, CaseObserver* observer,
                 std::size_t slot)
    : settings_(settings),
      observer_(observer),
      device_(std::move(device)),
      session_(
          *device_, [this] { abandon(); }, observer),
      recorder_(settings.limits),
      fiber_([this] { run_cases(); }, slot) {
  state().before_report = [this](Finding& finding) { settings_.suppressions.set_apart(finding, target_->name); };
  state().multiprocessors.chosen = settings.sim_multiprocessors;
}

void CaseRun::start(const Target& target, input::Source& source, Scheduler& scheduler) {
  target_ = &target;
  source_ = &source;
  scheduler_ = &scheduler;
  recorder_.begin(target.name, source);
  tensor_downloads_.clear();
  state().multiprocessors.saved = record().multiprocessors;
  session_.begin(record().poison, record().schedule);
  state().result.evidence.is_checks_only = target.is_checks_only;
}

void CaseRun::run_cases() {
  enter();
  while (true) {
    run_case();
    yield(/*has_ended=*/true);
  }
}

void CaseRun::enter() {
  Heartbeat::beat();
  current_ = this;
  cuda_api::Session::current() = &session_;
  if (state().options.traces_operands) trace_host_operands(&state().result.coverage.operands);
}

void CaseRun::leave() {
  if (state().options.traces_operands) trace_host_operands(nullptr);
  current_ = nullptr;
  cuda_api::Session::current() = nullptr;
  CaseCoverage& coverage = state().result.coverage;
  if (state().options.omits_known_coverage) {
    coverage.omitted_hits += scheduler_->host_filter_.drain_new(coverage.host_hits);
  } else {
    drain_host_counters(coverage.host_hits);
  }
}

void CaseRun::yield(bool has_ended) {
  leave();
  CaseRun* next = scheduler_->after(*this, has_ended);
  if (next != this) fiber_.switch_to(next != nullptr ? next->fiber_ : scheduler_->caller_);
  enter();
}

void CaseRun::park() {
  if (current_ == nullptr) [[unlikely]]
    return case_holding_session()->scheduler_->run_batch_now();
  current_->yield(/*has_ended=*/false);
}

void CaseRun::abandon() {
  const cuda_api::SessionLock lock;  // it is never destroyed, so the scheduler holds the session again
  if (fatal_alarm != nullptr && (current_ == nullptr || cuda_api::have_other_threads_called()))
    raise_alarm(FatalCause::abandoned);
  if (current_ == nullptr) std::abort();
  end_case(/*ran_to_end=*/false);
  leave();
  scheduler_->abandoned_ = this;
  fiber_.abandon_for(scheduler_->caller_);
}

void CaseRun::escape_from(int signal) {
  if (!can_escape_) return;
  can_escape_ = false;
  escaped_signal_ = signal;
  // Go back to the case's own stack. Ending a case may park it, and all signal handlers share one stack.
  siglongjmp(escape_, 1);
}

void CaseRun::report_crash(std::string_view cause, std::string_view detail, const HostStack& stack) {
  const std::string failure = session_.describe_last_error();
  state().report(host_crash(cause, fmt::format("{}{}{}", detail, failure.empty() ? "" : ", after ", failure), stack));
}

void CaseRun::note_throw(const std::type_info& type, const void* thrower) {
  is_ending_ = type == typeid(CaseEnded);
  if (!is_ending_) thrown_from_.capture(thrower);
}

input::Input CaseRun::input_so_far() const {
  input::Input input = recorder_.snapshot();
  input.multiprocessors = device_->state().multiprocessors.to_save();
  return input;
}

CaseResult CaseRun::snapshot() const {
  CaseResult copy = result();
  copy.input = input_so_far();
  copy.adaptation = source_->adaptation();
  return copy;
}

void CaseRun::run_case() {
  if (sigsetjmp(escape_, /*savemask=*/0) != 0) {
    const cuda_api::SessionLock lock;
    report_crash(signal_name(escaped_signal_), "");
    abandon();
  }
  bool ran_to_end = false;
  can_escape_ = true;
  is_ending_ = false;
  try {
    RunningCase running;
    cuda_api::note_case_begin();
    const cuda_api::SessionUnlock unlock;
    target_->run(running, result());
    ran_to_end = true;
  } catch (const CaseEnded&) {  // NOLINT(bugprone-empty-catch)
  } catch (const std::exception& thrown) {
    report_crash("an uncaught " + current_exception_type(), ": " + printable(thrown.what()), thrown_from_);
  } catch (...) {
    report_crash("an uncaught " + current_exception_type(), "", thrown_from_);
  }
  end_case(ran_to_end);
}

void CaseRun::end_case(bool ran_to_end) {
  can_escape_ = false;
  check_memory();
  session_.end(ran_to_end);
  cuda_api::note_case_end();
  recorder_.end();
  CaseResult& result = state().result;
  if (!result.findings.empty()) drop_findings_if_simulator_was_bypassed(state());
  // Launches of a library such as cuDNN bypass this runtime. Count one, so that the case is not called inconclusive.
  if (result.launches == 0 && cuda_api::has_opened_library()) result.launches = 1;
  // Such a target does more than copy, but warpdiff sees none of its kernels.
  if (result.launches == 0 && !cuda_api::private_runtime_problem().empty()) result.evidence.has_copied = false;
  try {
    if (result.error.empty()) source_->finish(ran_to_end);
  } catch (const Error& failure) {
    result.error = failure.what();
    result.findings.clear();  // they are about other values than the user meant
  }
}

std::string current_exception_type() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "exception";
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return name ? name.get() : type->name();
}

Finding host_crash(std::string_view cause, std::string_view detail, const HostStack& stack) {
  return {.kind = Kind::host_crash,
          .place = named_place(cause),
          .message = fmt::format("the host code ended with {}{}", cause, detail),
          .side = Side::host,
          .stack = stack.frames()};
}

}  // namespace warpdiff::harness

// Takes the place of the C library's. Error macros often call exit. Within a case that is a finding, and the process
// lives on to shrink it.
extern "C" void exit(int status) noexcept {
  if (auto* run = warpdiff::harness::CaseRun::current()) {
    warpdiff::HostStack stack;
    stack.capture(__builtin_return_address(0));
    const warpdiff::cuda_api::SessionLock lock;
    run->report_crash("a call of exit", fmt::format("({})", status), stack);
    run->abandon();
  }
  warpdiff::harness::report_exit_of_thread(status, __builtin_return_address(0));
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
  _exit(status);
}

// Takes the stack trace of each exception that the target throws. It is weak, so that a C++ library that is linked
// statically keeps its own definition. Exceptions then only lose their stack traces.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace __cxxabiv1 {
extern "C" __attribute__((weak)) void __cxa_throw(void* thrown, std::type_info* type, void (*destroy)(void*)) {
  using Throw = void (*)(void*, std::type_info*, void (*)(void*));
  static const auto kRealThrow = reinterpret_cast<Throw>(dlsym(RTLD_NEXT, "__cxa_throw"));
  auto* run = warpdiff::harness::CaseRun::current();
  if (run != nullptr) {
    run->note_throw(*type, __builtin_return_address(0));
  } else {
    warpdiff::harness::note_throw_of_thread(__builtin_return_address(0));
  }
  kRealThrow(thrown, type, destroy);
  std::abort();
}
}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
