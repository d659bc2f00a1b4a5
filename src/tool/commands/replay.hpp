#pragma once

#include "tool/output/replay_log.hpp"
#include "tool/workspace/inputs.hpp"

namespace warpdiff::tool {

// `expected_failures` are files, or folders of them, that must fail. Their findings do not change the exit status.
void replay(CommandContext& command, const std::vector<std::string>& paths,
            const std::vector<std::string>& expected_failures, report::ReplayLog& log);

// Reports a verdict's findings and errors, and adds it to the log. Returns whether the input passed.
bool judge_input(CommandContext& command, const Assignment& assignment, const Event& event, report::ReplayLog& log,
                 bool must_fail = false);

// Logs the inputs that got no verdict.
OnUnusable log_unusable(report::ReplayLog& log);

}  // namespace warpdiff::tool
