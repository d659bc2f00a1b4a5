#pragma once

#include "tool/campaign/fuzz.hpp"
#include "tool/mutation/score.hpp"

namespace warpdiff::mutation {

struct MutateOptions {
  std::optional<double> least_score;  // from 0 to 1
  std::string diff;                   // as for ChangedLines; empty for all lines
  fs::path into;                      // the corpus for the inputs that kill a mutant; may be empty
};

// Scores each target, as docs/mutation.md describes. The budget in `search` is for each kernel mutant. A target that is
// not clean as it is gets an error in place of a score.
void mutate(tool::CommandContext& context, tool::FuzzOptions search, const MutateOptions& options, Scores& scores);

}  // namespace warpdiff::mutation
