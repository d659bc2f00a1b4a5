// Shrinking. Passes only propose; the Shrinker runs each proposal and keeps it if it is simpler and still fails.
// It needs no domains: a run adapts a proposal to them, and what the run recorded is what counts.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "input/input.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::input {

struct Trial {
  Input record;
  bool reproduces = false;
};

class Shrinker {
 public:
  using Run = std::function<Trial(const Input&)>;

  Shrinker(Input failing, Run run, double time_limit_seconds);

  // Repeats the passes until none helps. Returns false if the time ran out first.
  bool shrink();

  const Input& best() const { return best_; }

  // Returns whether the best input changed, which invalidates references into it.
  bool propose(const Input& candidate);

  // Proposes the best input with `edit` applied to the value at `position`, if it still has one there.
  template <class Edit>
  bool propose_edit(std::size_t position, Edit edit) {
    if (position >= best_.values.size()) return false;
    Input candidate = best_;
    edit(candidate.values[position]);
    return propose(candidate);
  }

  // What the domain at `position` makes of `size` plain elements: the nearest size, with its simplest elements.
  Value floor_of(std::size_t position, std::size_t size = 0);

 private:
  struct OutOfTime {};
  Trial run(const Input& candidate);
  bool accept(Trial trial);

  Input best_;
  Run run_;
  double time_limit_seconds_;
  Stopwatch stopwatch_;
  std::unordered_map<std::uint64_t, Value> floors_;
  std::unordered_set<std::uint64_t> tried_;
};

}  // namespace warpdiff::input
