// The engine's callbacks, as events for another process.
#pragma once

#include <unistd.h>

#include "harness/confirm/reducer.hpp"
#include "harness/run/watchdog.hpp"

namespace warpdiff::harness {

using protocol::Event;
using Emit = std::function<void(const Event&)>;

// Skips destructors: CUDA's are slow, and another thread may still be running a case.
[[noreturn]] inline void end_process(int status) {
  std::fflush(nullptr);
  _exit(status);
}

// Never destroyed, for the same reason.
inline Devices& open_devices(const protocol::Settings& settings, const Emit& emit) {
  auto* devices = new Devices(settings, [emit](const std::string& text) { emit({Event::Type::note, text}); });
  emit({Event::Type::device, std::string(name_of(devices->kind()))});
  return *devices;
}

inline Reducer::Listener emitting_listener(const Emit& emit) {
  return {[emit](const Reproducer& reproducer) { emit({.type = Event::Type::reproducer, .reproducer = reproducer}); },
          [emit](const Finding& warning) { emit({.type = Event::Type::warning, .reproducer = {warning}}); },
          [emit](const Finding& finding) { emit({.type = Event::Type::suppressed, .reproducer = {finding}}); }};
}

inline Reducer::Examine examining_with(CaseChecker& checker) {
  return [&checker](const input::Input& input, CaseChecker::Depth depth) {
    return checker.run_checked(input::Seed(input), depth);
  };
}

// If a case kills the process, the last event is its verdict. One that runs batches also needs `on_suspects`.
inline void emit_fatal_verdicts(const protocol::Settings& settings, const Emit& emit,
                                std::function<void(const Suspects&)> on_suspects = {}) {
  const auto on_verdict = [emit](const CaseResult& verdict) {
    emit({.type = Event::Type::verdict, .verdict = verdict});
    _exit(kExitFindings);
  };
  start_watchdog({on_verdict, std::move(on_suspects)}, settings);
}

}  // namespace warpdiff::harness
