#pragma once

#include "tool/mutation/changed_lines.hpp"
#include "tool/mutation/mutate.hpp"

namespace warpdiff::mutation {

// Lists the kernel mutants of a target that has been searched, and tries each. Returns nothing if it is interrupted.
// Throws an Error if there are no mutants, or if the unchanged kernels turn out to fail.
std::optional<Score> score_target(tool::CommandContext& context, const std::string& target,
                                  const tool::FuzzOptions& search, const MutateOptions& options,
                                  const std::optional<ChangedLines>& changed);

}  // namespace warpdiff::mutation
