// Shrinking. Passes only propose; the Shrinker runs each proposal and keeps it if it is simpler and still fails.
// It needs no domains: a run adapts a proposal to them, and what the run recorded is what counts.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "input/values/input.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::input {

struct Trial {
  Input record;
  bool reproduces = false;
};

// A draw, or one row of a list.
struct Slot {
  std::size_t position;
  std::optional<std::size_t> row = {};

  // Null if the input has nothing there. Passes run on while the best input changes, so every access is checked.
  template <class AnyInput>
  auto* in(AnyInput& input) const {
    auto* value = position < input.values.size() ? &input.values[position] : nullptr;
    if (value == nullptr || !row) return value;
    return *row < value->rows.size() ? &value->rows[*row] : nullptr;
  }
};

class Shrinker {
 public:
  using Run = std::function<Trial(const Input&)>;

  Shrinker(Input failing, Run run, double time_limit_seconds);

  // Repeats the passes until none helps. Returns false if the time ran out first.
  bool shrink();

  // Each call below may change it, which invalidates references into it.
  const Input& best() const { return best_; }
  std::size_t size_at(Slot slot) const { return slot.in(best_) == nullptr ? 0 : slot.in(best_)->size(); }

  // Returns whether the best input changed.
  bool propose(const Input& candidate);

  // Proposes the best input with `edit` applied to the value in `slot`, if it still has one there.
  template <class Edit>
  bool propose_edit(Slot slot, Edit edit) {
    if (slot.in(best_) == nullptr) return false;
    Input candidate = best_;
    edit(*slot.in(candidate));
    return propose(candidate);
  }

  // Proposes it even if it has been tried, to see what the domains make of it.
  Input observe(const Input& candidate);

  // What the domain of a slot that is there admits: its least size, and its simplest element.
  std::size_t least_size(Slot slot);
  Value simplest_element(Slot slot);

 private:
  struct OutOfTime {};
  Trial run(const Input& candidate);
  bool accept(const Trial& trial);
  const Value& floor_of(Slot slot, std::size_t size);

  Input best_;
  Run run_;
  double time_limit_seconds_;
  Stopwatch stopwatch_;
  std::unordered_map<std::uint64_t, Value> floors_;
  std::unordered_set<std::uint64_t> tried_;
};

}  // namespace warpdiff::input
