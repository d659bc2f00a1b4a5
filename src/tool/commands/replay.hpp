#pragma once

#include "tool/output/replay_log.hpp"
#include "tool/workspace/inputs.hpp"

namespace warpdiff::tool {

// `expected_failures` are files, or folders of them, that must fail. Their findings do not change the exit status.
void replay(CommandContext& context, const std::vector<std::string>& paths,
            const std::vector<std::string>& expected_failures, report::ReplayLog& log);

// Reports a replayed case's findings and errors, and adds the case to the log. Returns whether the input passed.
bool report_replayed_case(CommandContext& context, const Assignment& assignment, const ReplayedCase& replayed,
                          report::ReplayLog& log, bool must_fail = false);

// Logs the inputs that got no result.
OnUnusable log_unusable(report::ReplayLog& log);

}  // namespace warpdiff::tool
