// The engine's callbacks, as events for another process.
#pragma once

#include <unistd.h>

#include "engine/last_words.hpp"
#include "engine/reducer.hpp"

namespace warpdiff::fuzzer {

using protocol::Event;
using Emit = std::function<void(const Event&)>;

// Skips destructors: CUDA's are slow, and another thread may still be running a case.
[[noreturn]] inline void end_process(int status) {
  std::fflush(nullptr);
  _exit(status);
}

// Never destroyed, for the same reason.
inline engine::Devices& open_devices(const protocol::Settings& settings, const Emit& emit) {
  auto* devices = new engine::Devices(settings, [emit](const std::string& text) { emit({Event::Type::note, text}); });
  emit({Event::Type::device, std::string(devices->name())});
  return *devices;
}

inline engine::Reducer::Listener emitting_listener(const Emit& emit) {
  return {[emit](const Reproducer& reproducer) { emit({.type = Event::Type::reproducer, .reproducer = reproducer}); },
          [emit](const Finding& warning) { emit({.type = Event::Type::warning, .reproducer = {warning}}); },
          [emit](const Finding& finding) { emit({.type = Event::Type::suppressed, .reproducer = {finding}}); }};
}

inline engine::Reducer::Examine examining_with(engine::Judge& judge) {
  return [&judge](const input::Input& input, engine::Judge::Depth depth) {
    return judge.examine(input::Seed(input), depth).verdict;
  };
}

// If a case kills the process, the last event is its verdict. One that runs batches also needs `on_suspects`.
inline void emit_fatal_verdicts(const protocol::Settings& settings, const Emit& emit,
                                std::function<void(const engine::Suspects&)> on_suspects = {}) {
  const auto on_verdict = [emit](const protocol::Verdict& verdict) {
    emit({.type = Event::Type::verdict, .verdict = verdict});
    _exit(kExitFindings);
  };
  engine::prepare_last_words({on_verdict, std::move(on_suspects)}, settings);
}

}  // namespace warpdiff::fuzzer
