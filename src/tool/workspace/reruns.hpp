// Running a reproducer again, to see whether it still fails.
#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

inline constexpr unsigned kReruns = 10;  // runs without a failure, after which a bug counts as gone

// Counts the reproducer's `reruns` and `repeats` afresh, and takes its finding and values from the first run that
// fails.
void rerun(CommandContext& context, Reproducer& reproducer);

// If the reproducer's shrinking did not finish, and the output folder has a simpler input that still fails, takes that.
void prefer_saved(CommandContext& context, Reproducer& reproducer);

}  // namespace warpdiff::tool
