#pragma once

#include "support/error.hpp"
#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

struct FuzzOptions {
  Budget budget;  // for each target
  std::optional<std::uint64_t> seed;
  unsigned jobs = 1;
  bool keep_going = false;
  bool is_resumed = false;  // the time is what an earlier search left, so it may be too short for a verdict of its own
  fs::path corpus;          // seeds, in a folder for each target

  void require_corpus_folder() const {
    if (!corpus.empty() && !fs::is_directory(corpus)) throw Error("--corpus {} is not a folder", corpus.string());
  }
};

// Runs a campaign, as docs/campaigns.md describes, until every target is done or SIGINT or SIGTERM arrives.
void fuzz(CommandContext& context, const FuzzOptions& options);

// Whether one of those signals has arrived since a campaign began.
bool is_interrupted();

}  // namespace warpdiff::tool
