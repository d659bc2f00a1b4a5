#pragma once

#include "tool/output/replay_log.hpp"
#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

// Makes `into`/<target>/ a small set of passing inputs with all the coverage of that folder and of the sources. A
// source is an output folder, or has a folder for each target. A file is deleted only if it is named by a hash and is
// not a reproducer.
void merge_corpus(CommandContext& context, const std::vector<fs::path>& sources, const fs::path& into,
                  report::ReplayLog& log);

}  // namespace warpdiff::tool
