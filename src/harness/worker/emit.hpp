// What all jobs share: they turn the harness's callbacks into events for another process.
#pragma once

#include <unistd.h>

#include "harness/confirm/finding_shrinker.hpp"
#include "harness/run/watchdog.hpp"
#include "results/protocol/messages.hpp"

namespace warpdiff::harness {

using protocol::Event;
using Emit = std::function<void(const Event&)>;

// Skips destructors: CUDA's are slow, and another thread may still be running a case.
[[noreturn]] inline void end_process(int status) {
  std::fflush(nullptr);
  _exit(status);
}

// The devices are never destroyed, for the same reason.
inline Devices& open_devices(const Settings& settings, const Emit& emit, bool prepares_fresh_processes = false) {
  auto* devices = new Devices(
      settings, [emit](const std::string& text) { emit(protocol::Note{text}); }, kThisProgram);
  if (prepares_fresh_processes) devices->fresh_processes().prepare();
  emit(protocol::DeviceOpened{devices->kind()});
  return *devices;
}

inline FindingShrinker::Listener emitting_listener(const Emit& emit) {
  const auto on_reproducer = [emit](const Reproducer& reproducer) { emit(protocol::ReproducerUpdate{reproducer}); };
  const auto on_finding = [emit](const Finding& finding) { emit(protocol::FindingSeen{finding}); };
  return {.on_reproducer = on_reproducer, .on_warning = on_finding, .on_suppressed = on_finding};
}

inline FindingShrinker::RunChecked running_with(CaseChecker& checker) {
  return [&checker](const input::Input& input, CaseChecker::Depth depth) {
    return checker.run_checked(input::Seed(input), depth);
  };
}

// Starts the watchdog, so that the result of a case that kills the process is still sent. A job that runs batches also
// needs `on_suspects`.
inline void emit_fatal_results(const Settings& settings, const Emit& emit,
                               std::function<void(const Suspects&)> on_suspects = {}) {
  const auto on_result = [emit](const CaseResult& result) {
    emit(protocol::CaseFinished{result});
    _exit(kExitFindings);
  };
  start_watchdog({.on_result = on_result, .on_suspects = std::move(on_suspects)}, settings);
}

}  // namespace warpdiff::harness
