// The life of one finding in a campaign. It only decides, and knows nothing of processes or files: FindingKeeper tells
// it what has happened, and does what it says.
//
// A new finding goes                unseen -> shrinking -> verifying -> reported.
// One from an earlier campaign goes unseen -> awaiting_replay -> reported, awaiting_shrink, ignored or stale.
#pragma once

#include <cstdint>
#include <optional>

#include "tool/workspace/output_folder.hpp"

namespace warpdiff::tool {

enum class FindingState : std::uint8_t {
  unseen,           // this campaign knows nothing of it
  awaiting_replay,  // an earlier campaign saved it
  stale,            // its saved input does not show it, and is overwritten if the search finds it again
  awaiting_shrink,  // no process is shrinking it
  shrinking,        // one process is
  verifying,        // a new process is running its shrunk input
  reported,         // it has been printed, and is never written again
  ignored,          // an earlier campaign saved it, but now it is suppressed or only a warning
};

// What can happen to a finding.
enum class FindingStep : std::uint8_t {
  loaded,                  // the output folder has it, with an input that can be read
  unreadable,              // the output folder has it, but its input cannot be read
  replayed_unshrunk,       // its saved input still fails, and has yet to be shrunk
  replayed_shrunk,         // its saved input still fails, and has been shrunk
  replayed_as_no_failure,  // its saved input shows it, but it is suppressed or only a warning
  replayed_without_it,     // its saved input does not show it
  replay_failed,           // the replay ended with an error before it got to this input
  found,                   // a process has found it, and goes on to shrink it
  shrink_started,          // a process has been started just to shrink it
  shrink_interrupted,      // a worker was interrupted, and has sent the simplest input so far
  shrinker_ended,          // its process ended without finishing
  shrink_given_up,         // the process that was started to shrink it did not see it fail, or ended with an error
  shrunk,                  // shrinking has finished, and the input is reported without a further run
  verification_started,    // shrinking has finished, or the process that verified it was killed
  verified,                // the new process has run the input, or has ended without doing so
  saved_input_passed,      // another campaign has shrunk it meanwhile, but that input does not fail here
  campaign_ended,
};

struct FindingTransition {
  FindingState next = FindingState::unseen;
  std::optional<OutputFolder::Replace> save;  // if set, save the finding, and overwrite this much
  bool prints = false;                        // print its report

  bool operator==(const FindingTransition&) const = default;
};

// Empty if that step cannot happen in that state. The finding then stays as it is.
std::optional<FindingTransition> transition(FindingState state, FindingStep step);

// Whether it is a failure that has yet to be reported.
constexpr bool is_in_progress(FindingState state) {
  return state == FindingState::awaiting_shrink || state == FindingState::shrinking || state == FindingState::verifying;
}

}  // namespace warpdiff::tool
