#pragma once

#include "harness/search/search.hpp"
#include "input/shrink/shrinker.hpp"

namespace warpdiff::harness {

// Turns verdicts into minimal reproducers. Shrinking keeps a finding's identity; others that it meets get their turn.
class Reducer {
 public:
  using Examine = std::function<CaseResult(const input::Input&, CaseChecker::Depth)>;

  struct Listener {
    // Called before shrinking too, so that nothing is lost if the process dies of it.
    std::function<void(const Reproducer&)> on_reproducer;
    std::function<void(const Finding&)> on_warning;
    std::function<void(const Finding&)> on_suppressed;
    std::function<bool(const Reproducer&)> wants_to_stop = [](const Reproducer& /*in_hand*/) { return false; };
  };

  Reducer(Examine run_checked, Listener listener, KnownIds& known, const protocol::Settings& settings,
          double seconds_each)
      : examine_(std::move(run_checked)),
        listener_(std::move(listener)),
        known_(known),
        settings_(settings),
        seconds_each_(seconds_each) {}

  // Announces what is new in the verdict, and adds it to the known ids. So the search passes over a suppressed
  // finding as it does over one that has been reported.
  void note(const CaseResult& verdict, std::uint64_t cases);

  // Shrinks all that has been noted. Returns whether there was anything.
  bool shrink_all();

 private:
  void shrink(Reproducer& reproducer);
  input::Trial attempt(const input::Input& candidate, CaseChecker::Depth depth, Reproducer& reproducer);
  void shrink_at(CaseChecker::Depth depth, Reproducer& reproducer);
  void rerun(Reproducer& reproducer);

  Examine examine_;
  Listener listener_;
  KnownIds& known_;
  const protocol::Settings& settings_;
  double seconds_each_;
  std::deque<Reproducer> waiting_;
};

}  // namespace warpdiff::harness
