#include "harness/run/case_run.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <warpdiff/warpdiff.hpp>

#include "cuda/api/foreign_libraries.hpp"
#include "devices/heartbeat.hpp"
#include "harness/run/host_coverage.hpp"
#include "harness/run/host_operands.hpp"
#include "harness/run/watchdog.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {
namespace {

struct RunningCase : Case {};

std::string current_exception_type() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "exception";
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return name ? name.get() : type->name();
}

void doubt_symptoms(devices::CaseState& state) {
  Outcome& outcome = state.outcome;
  if (state.device_name != "sim") return;
  const std::string why = cuda_api::why_simulator_is_bypassed();
  if (why.empty()) return;
  const auto may_follow = [](const Finding& finding) {
    return is_symptom(finding) || finding.kind == Kind::uninitialized_read;
  };
  if (std::erase_if(outcome.findings, may_follow) != 0 && outcome.error.empty()) outcome.error = why;
}

}  // namespace

CaseRun::CaseRun(std::unique_ptr<devices::Device> device, const Suppressions& suppressions)
    : suppressions_(suppressions),
      device_(std::move(device)),
      session_(*device_, [this] { abandon(); }),
      fiber_([this] { run_cases(); }) {}

void CaseRun::start(const Target& target, input::Source& source) {
  target_ = &target;
  source_ = &source;
  recorder_.begin(target.name, source);
  session_.begin(record().poison, record().schedule);
}

void CaseRun::resume(Scheduler& scheduler) {
  scheduler_ = &scheduler;
  trace_host_operands(nullptr);  // from now on, this thread switches their calls off
  for (CaseRun* next = this; next != nullptr;) {
    Fiber::switch_to(&next->fiber_);
    next = abandoned_ != nullptr ? scheduler.after(*std::exchange(abandoned_, nullptr), /*has_ended=*/true) : nullptr;
  }
}

void CaseRun::prefetch() const {
  fiber_.prefetch();
  const auto* device = reinterpret_cast<const char*>(device_.get());
  for (std::size_t offset = 0; offset < sizeof(devices::Device); offset += kCacheLine)
    __builtin_prefetch(device + offset);
}

void CaseRun::run_cases() {
  for (enter();; hand_over(/*has_ended=*/true)) run_case();
}

void CaseRun::enter() {
  Heartbeat::beat();
  current_ = this;
  cuda_api::Session::current() = &session_;
  if (state().options.traces_operands) trace_host_operands(&state().outcome.operands);
}

void CaseRun::leave() {
  if (state().options.traces_operands) trace_host_operands(nullptr);
  current_ = nullptr;
  cuda_api::Session::current() = nullptr;
  Outcome& result = state().outcome;
  if (!state().options.sifts_coverage) return drain_host_counters(result.host_hits);
  result.sifted_edges += sift_host_counters(result.host_hits);
}

void CaseRun::hand_over(bool has_ended) {
  leave();
  CaseRun* next = scheduler_->after(*this, has_ended);
  if (next != this) Fiber::switch_to(next != nullptr ? &next->fiber_ : nullptr);
  enter();
}

void CaseRun::abandon() {
  end_case(/*ran_to_end=*/false);
  leave();
  abandoned_ = this;
  Fiber::abandon();
}

void CaseRun::escape_from(int signal) {
  if (!std::exchange(can_escape_, false)) return;
  escaped_signal_ = signal;
  siglongjmp(escape_, 1);  // ending a case may park it, which it cannot do on the stack that all handlers share
}

void CaseRun::report_crash(std::string_view cause, std::string_view detail, const HostStack& stack) {
  const std::string failure = session_.describe_last_error();
  state().report(host_crash(cause, fmt::format("{}{}{}", detail, failure.empty() ? "" : ", after ", failure), stack));
}

Verdict CaseRun::verdict() const {
  return {recorder_.snapshot(), outcome().findings, outcome().error,    outcome().launches,
          outcome().discarded,  source_->adapted(), outcome().silenced, outcome().tolerance_used};
}

void CaseRun::run_case() {
  if (sigsetjmp(escape_, /*savemask=*/0) != 0) {
    report_crash(signal_name(escaped_signal_), "");
    abandon();
  }
  bool ran_to_end = false;
  can_escape_ = true;
  try {
    RunningCase running;
    target_->run(running, outcome());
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
  recorder_.end();
  Outcome& result = state().outcome;
  if (!result.findings.empty()) doubt_symptoms(state());
  if (cuda_api::opened_library != nullptr && result.launches == 0) result.launches = 1;  // its own go unseen
  try {
    if (result.error.empty()) source_->finish(ran_to_end);
  } catch (const Error& failure) {
    result.error = failure.what();
    result.findings.clear();  // they are about other values than the user meant
  }
}

Finding host_crash(std::string_view cause, std::string_view detail, const HostStack& stack) {
  return {.kind = Kind::host_crash,
          .place = named_place(cause),
          .message = fmt::format("the host code ended with {}{}", cause, detail),
          .stack = stack.frames()};
}

}  // namespace warpdiff::harness

// Error macros often exit. Within a case that is a finding, and the process lives on to shrink it.
extern "C" void exit(int status) noexcept {
  if (auto* run = warpdiff::harness::CaseRun::current()) {
    warpdiff::HostStack stack;
    stack.capture(__builtin_return_address(0));
    run->report_crash("a call of exit", fmt::format("({})", status), stack);
    run->abandon();
  }
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
  _exit(status);
}

// Weak, so that a C++ library that is linked statically keeps its own, and exceptions only lose their stack traces.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
namespace __cxxabiv1 {
extern "C" __attribute__((weak)) void __cxa_throw(void* thrown, std::type_info* type, void (*destroy)(void*)) {
  using Throw = void (*)(void*, std::type_info*, void (*)(void*));
  static const auto kRealThrow = reinterpret_cast<Throw>(dlsym(RTLD_NEXT, "__cxa_throw"));
  auto* run = warpdiff::harness::CaseRun::current();
  if (run != nullptr && *type != typeid(warpdiff::harness::CaseEnded)) run->note_throw(__builtin_return_address(0));
  kRealThrow(thrown, type, destroy);
  std::abort();
}
}  // namespace __cxxabiv1
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
