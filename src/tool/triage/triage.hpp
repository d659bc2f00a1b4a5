#pragma once

#include "tool/triage/diagnose.hpp"

namespace warpdiff::triage {

struct TriageOptions {
  DebugProgram debug_program;
  bool shrinks = true;  // and saves what it has shrunk
};

// Replays the inputs. Each bug that they show goes into the results as a finding with a diagnosis. Each bug that they
// were saved for, but no longer show, goes in as a PastBug. The path of an output folder stands for its findings.
void triage(CommandContext& context, const std::vector<std::string>& paths, const TriageOptions& options);

}  // namespace warpdiff::triage
