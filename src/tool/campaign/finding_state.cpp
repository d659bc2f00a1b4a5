#include "tool/campaign/finding_state.hpp"

namespace warpdiff::tool {

std::optional<FindingTransition> transition(FindingState state, FindingStep step) {
  using enum FindingState;
  using Replace = OutputFolder::Replace;
  const auto only_from = [state](FindingState from, FindingTransition then) {
    return state == from ? std::optional(then) : std::nullopt;
  };
  // Only an unshrunk input is overwritten, since another campaign may have saved its own shrunk input meanwhile.
  constexpr FindingTransition kSaveAndReport{.next = reported, .save = Replace::unshrunk, .prints = true};

  switch (step) {
    case FindingStep::loaded: return only_from(unseen, {.next = awaiting_replay});
    case FindingStep::unreadable: return only_from(unseen, {.next = stale});
    case FindingStep::replayed_unshrunk: return only_from(awaiting_replay, {.next = awaiting_shrink});
    case FindingStep::replayed_shrunk: return only_from(awaiting_replay, {.next = reported, .prints = true});
    case FindingStep::replayed_as_no_failure: return only_from(awaiting_replay, {.next = ignored});
    case FindingStep::replayed_without_it: return only_from(awaiting_replay, {.next = stale});
    case FindingStep::replay_failed: return only_from(awaiting_replay, {.next = unseen});
    case FindingStep::found:
      if (state == stale) return FindingTransition{.next = shrinking, .save = Replace::everything};
      return only_from(unseen, {.next = shrinking, .save = Replace::nothing});
    case FindingStep::shrink_started: return only_from(awaiting_shrink, {.next = shrinking});
    case FindingStep::shrink_interrupted: return only_from(shrinking, {.next = shrinking, .save = Replace::unshrunk});
    case FindingStep::shrinker_ended: return only_from(shrinking, {.next = awaiting_shrink});
    case FindingStep::shrink_given_up: return only_from(awaiting_shrink, kSaveAndReport);
    case FindingStep::shrunk: return only_from(shrinking, kSaveAndReport);
    case FindingStep::verification_started:
      if (state != shrinking && state != verifying) break;
      return FindingTransition{.next = verifying};
    case FindingStep::verified: return only_from(verifying, kSaveAndReport);
    case FindingStep::saved_input_passed:
      return only_from(verifying, {.next = reported, .save = Replace::everything, .prints = true});
    case FindingStep::campaign_ended:
      if (!is_in_progress(state)) break;
      return FindingTransition{.next = reported, .prints = true};  // not saved, so the next campaign shrinks it
  }
  return std::nullopt;
}

}  // namespace warpdiff::tool
