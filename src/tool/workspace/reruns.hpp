// Running a reproducer again, to see whether it still fails.
#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

inline constexpr unsigned kReruns = 10;  // before a bug that does not show counts as gone

// Counts its `reruns` and `repeats` anew, and takes its finding and values from the first run that shows it.
void rerun(CommandContext& command, Reproducer& reproducer);

// If its shrinking did not finish, it gives way to a simpler input in the output folder that still fails.
void prefer_saved(CommandContext& command, Reproducer& reproducer);

}  // namespace warpdiff::tool
