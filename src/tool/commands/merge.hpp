#pragma once

#include "tool/output/replay_log.hpp"
#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

// Makes `into`/<target>/ a small set of passing inputs that covers what it and the sources' did. A source is an output
// folder, or has a folder for each target. Only inputs that are named by a hash, and are no reproducers, are deleted.
void merge_corpus(CommandContext& command, const std::vector<fs::path>& sources, const fs::path& into,
                  report::ReplayLog& log);

}  // namespace warpdiff::tool
