// Runs one input on each build that is to be had.
#pragma once

#include "tool/triage/conclusion.hpp"
#include "tool/workspace/command_context.hpp"

namespace warpdiff::triage {

using tool::CommandContext;

// The same targets, compiled with -G. It is asked for only when a bug needs it, and may throw an Error.
using DebugProgram = std::function<const tool::Program&()>;

struct RecordedRun {
  std::string device;
  CaseResult verdict;  // its error says why there is nothing else
  protocol::Recording recording;
};

// In a new process, so that no run inherits what another left in a variable.
RecordedRun record_case(const tool::Program& program, protocol::Settings settings, const input::Input& input,
                        const protocol::RecordingPlan& plan);

// `reproducer.original` may be a larger input with the same bug. `device` is where it was replayed.
diagnosis::Diagnosis diagnose(const CommandContext& command, const Reproducer& reproducer, const std::string& device,
                              const DebugProgram& debug_program);

}  // namespace warpdiff::triage
