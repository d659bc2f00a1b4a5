#include "tool/campaign/finding_state.hpp"

#include <gtest/gtest.h>

#include <map>

namespace warpdiff::tool {
namespace {

using State = FindingState;
using Step = FindingStep;
using Replace = OutputFolder::Replace;

const std::map<std::pair<State, Step>, FindingTransition> kAllowed{
    {{State::unseen, Step::loaded}, {.next = State::awaiting_replay}},
    {{State::unseen, Step::unreadable}, {.next = State::stale}},
    {{State::awaiting_replay, Step::replayed_unshrunk}, {.next = State::awaiting_shrink}},
    {{State::awaiting_replay, Step::replayed_shrunk}, {.next = State::reported, .prints = true}},
    {{State::awaiting_replay, Step::replayed_as_no_failure}, {.next = State::ignored}},
    {{State::awaiting_replay, Step::replayed_without_it}, {.next = State::stale}},
    {{State::awaiting_replay, Step::replay_failed}, {.next = State::unseen}},
    {{State::unseen, Step::found}, {.next = State::shrinking, .save = Replace::nothing}},
    {{State::stale, Step::found}, {.next = State::shrinking, .save = Replace::everything}},
    {{State::awaiting_shrink, Step::shrink_started}, {.next = State::shrinking}},
    {{State::shrinking, Step::shrink_interrupted}, {.next = State::shrinking, .save = Replace::unshrunk}},
    {{State::shrinking, Step::shrinker_ended}, {.next = State::awaiting_shrink}},
    {{State::awaiting_shrink, Step::shrink_given_up},
     {.next = State::reported, .save = Replace::unshrunk, .prints = true}},
    {{State::shrinking, Step::shrunk}, {.next = State::reported, .save = Replace::unshrunk, .prints = true}},
    {{State::shrinking, Step::verification_started}, {.next = State::verifying}},
    {{State::verifying, Step::verification_started}, {.next = State::verifying}},
    {{State::verifying, Step::verified}, {.next = State::reported, .save = Replace::unshrunk, .prints = true}},
    {{State::verifying, Step::saved_input_passed},
     {.next = State::reported, .save = Replace::everything, .prints = true}},
    {{State::awaiting_shrink, Step::campaign_ended}, {.next = State::reported, .prints = true}},
    {{State::shrinking, Step::campaign_ended}, {.next = State::reported, .prints = true}},
    {{State::verifying, Step::campaign_ended}, {.next = State::reported, .prints = true}},
};

// The transitions that those steps cause, starting from `unseen`.
std::vector<FindingTransition> follow(std::initializer_list<Step> steps) {
  std::vector<FindingTransition> path;
  for (const Step step : steps)
    path.push_back(transition(path.empty() ? State::unseen : path.back().next, step).value());
  return path;
}

TEST(FindingState, EachAllowedStepSavesAndPrintsWhatItShould) {
  for (const auto& [from, expected] : kAllowed) {
    EXPECT_EQ(transition(from.first, from.second), expected)
        << "state " << static_cast<int>(from.first) << ", step " << static_cast<int>(from.second);
  }
}

TEST(FindingState, EveryOtherStepIsRefused) {
  for (int state = 0; state <= static_cast<int>(State::ignored); ++state) {
    for (int step = 0; step <= static_cast<int>(Step::campaign_ended); ++step) {
      const std::pair from{static_cast<State>(state), static_cast<Step>(step)};
      if (kAllowed.contains(from)) continue;
      EXPECT_EQ(transition(from.first, from.second), std::nullopt) << "state " << state << ", step " << step;
    }
  }
}

TEST(FindingState, ANewFindingIsSavedAtOnceAndPrintedOnlyWhenVerified) {
  const std::vector<FindingTransition> path = follow({Step::found, Step::verification_started, Step::verified});
  EXPECT_TRUE(path[0].save.has_value());
  EXPECT_FALSE(path[0].prints || path[1].prints);
  EXPECT_TRUE(path[2].prints);
}

TEST(FindingState, AFindingOutlivesTheProcessesThatShrinkIt) {
  EXPECT_EQ(follow({Step::found, Step::shrinker_ended, Step::shrink_started, Step::shrinker_ended, Step::shrink_started,
                    Step::shrunk})
                .back()
                .next,
            State::reported);
}

TEST(FindingState, AnEarlierInputIsOverwrittenOnlyIfItIsKnownToBeStale) {
  EXPECT_EQ(follow({Step::loaded, Step::replayed_without_it, Step::found}).back().save, Replace::everything);
  EXPECT_EQ(follow({Step::unreadable, Step::found}).back().save, Replace::everything);
  EXPECT_EQ(follow({Step::loaded, Step::replay_failed, Step::found}).back().save, Replace::nothing);
}

}  // namespace
}  // namespace warpdiff::tool
