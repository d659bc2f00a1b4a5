#include "engine/case_run.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <warpdiff/warpdiff.hpp>

#include "engine/host_coverage.hpp"
#include "engine/host_operands.hpp"
#include "support/heartbeat.hpp"

namespace warpdiff::engine {
namespace {

struct RunningCase : Case {};

std::string current_exception_type() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "exception";
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return name ? name.get() : type->name();
}

}  // namespace

CaseRun::CaseRun(std::unique_ptr<runtime::Device> device, const Suppressions& suppressions)
    : suppressions_(suppressions),
      device_(std::move(device)),
      session_(*device_, [this] { abandon(); }),
      fiber_([this] { run_case(); }) {}

void CaseRun::start(const Target& target, input::Source& source) {
  target_ = &target;
  source_ = &source;
  recorder_.begin(target.name, source);
  session_.begin(record().poison, record().schedule);
}

bool CaseRun::resume() {
  Heartbeat::beat();
  current_ = this;
  runtime::Session::current() = &session_;
  if (state().options.traces_operands) trace_host_operands(&state().outcome.operands);
  const bool has_ended = fiber_.resume();
  trace_host_operands(nullptr);
  current_ = nullptr;
  runtime::Session::current() = nullptr;
  drain_host_counters(state().outcome.host_hits);
  return has_ended;
}

void CaseRun::abandon() {
  end_case(/*ran_to_end=*/false);
  fiber_.abandon();
}

void CaseRun::report_crash(std::string_view cause, std::string_view detail) {
  const std::string failure = session_.describe_last_error();
  state().report(host_crash(cause, fmt::format("{}{}{}", detail, failure.empty() ? "" : ", after ", failure)));
}

Verdict CaseRun::verdict() const {
  return {recorder_.snapshot(), outcome().findings, outcome().error,    outcome().launches,
          outcome().discarded,  source_->adapted(), outcome().silenced, outcome().tolerance_used};
}

void CaseRun::run_case() {
  bool ran_to_end = false;
  try {
    RunningCase running;
    target_->run(running, outcome());
    ran_to_end = true;
  } catch (const CaseEnded&) {  // NOLINT(bugprone-empty-catch)
  } catch (const std::exception& thrown) {
    report_crash("an uncaught " + current_exception_type(), ": " + printable(thrown.what()));
  } catch (...) {
    report_crash("an uncaught " + current_exception_type(), "");
  }
  end_case(ran_to_end);
}

void CaseRun::end_case(bool ran_to_end) {
  session_.end(ran_to_end);
  recorder_.end();
  runtime::Outcome& result = state().outcome;
  try {
    if (result.error.empty()) source_->finish(ran_to_end);
  } catch (const Error& failure) {
    result.error = failure.what();
    result.findings.clear();  // they are about other values than the user meant
  }
}

Finding host_crash(std::string_view cause, std::string_view detail) {
  return {Kind::host_crash, named_place(cause), fmt::format("the host code ended with {}{}", cause, detail)};
}

}  // namespace warpdiff::engine

// Error macros often exit. Within a case that is a finding, and the process lives on to shrink it.
extern "C" void exit(int status) noexcept {
  if (auto* run = warpdiff::engine::CaseRun::current()) {
    run->report_crash("a call of exit", fmt::format("({})", status));
    run->abandon();
  }
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
  _exit(status);
}
