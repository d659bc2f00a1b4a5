// Runs a bug's input on every available build and device, and finds what is at fault.
#pragma once

#include "tool/triage/conclusion.hpp"
#include "tool/workspace/command_context.hpp"

namespace warpdiff::triage {

using tool::CommandContext;

// The same targets, compiled with -G. It is asked for only when a bug needs it, and may throw an Error.
using DebugProgram = std::function<const tool::Program&()>;

struct RecordedRun {
  std::optional<DeviceKind> device;  // empty if the process sent no result
  CaseResult result;                 // if it has an error, the recording means nothing
  protocol::Recording recording;
};

// Runs the input in a new process, so that no run inherits what another left in a variable.
RecordedRun record_case(const tool::Program& program, Settings settings, const input::Input& input,
                        const protocol::RecordingPlan& plan);

// `reproducer.original` may be a larger input with the same bug. `device` is where it was replayed.
diagnosis::Diagnosis diagnose(const CommandContext& context, const Reproducer& reproducer,
                              std::optional<DeviceKind> device, const DebugProgram& debug_program);

}  // namespace warpdiff::triage
