#pragma once

#include "tool/triage/trials.hpp"

namespace warpdiff::triage {

struct TriageOptions {
  DebugProgram debug_program;
  bool shrinks = true;  // and saves what it has shrunk
};

// Replays the inputs, and leaves in the command's results a diagnosed finding for each bug that they show, and a past
// bug for each that they were saved for and show no more. An output folder stands for its findings.
void triage(CommandContext& command, const std::vector<std::string>& paths, const TriageOptions& options);

}  // namespace warpdiff::triage
