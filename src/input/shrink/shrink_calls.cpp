#include "input/shrink/shrink_calls.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "input/values/edit.hpp"
#include "input/values/simplicity.hpp"
#include "input/values/source.hpp"

namespace warpdiff::input {
namespace {

// Here the failing call is one like any other, and comes last.
using Calls = std::vector<Input>;

Calls calls_of(Input input) {
  Calls calls = std::exchange(input.earlier, {});
  calls.push_back(std::move(input));
  return calls;
}

Input joined(Calls calls) {
  Input input = std::move(calls.back());
  calls.pop_back();
  input.earlier = std::move(calls);
  return input;
}

// Where `other` has the same value or size as `before`, gives it that of `after`.
void change_alike(const Input& before, const Input& after, Input& other) {
  for (std::size_t position = 0; position < other.values.size(); ++position) {
    Value& value = other.values[position];
    const Value* old = find_value(before, value, position);
    const Value* changed = find_value(after, value, position);
    if (old == nullptr || changed == nullptr) continue;
    if (same_contents(value, *old) && value.option == old->option && value.extents == old->extents) {
      value = *changed;
    } else if (value.is_sequence() && !value.is_tensor() && value.size() == old->size()) {
      value = slice(value, 0, changed->size());
    }
  }
}

class CallShrinker {
 public:
  CallShrinker(Input failing, const Shrinker::RunCandidate& run, double time_limit_seconds)
      : best_(std::move(failing)), run_(run), time_limit_seconds_(time_limit_seconds) {}

  bool shrink() {
    for (std::uint64_t before = UINT64_MAX; before != improvements_ && seconds_left() > 0;) {
      before = improvements_;
      delete_calls();
      if (best_.earlier.empty()) return Shrinker(best_, run_, seconds_left()).shrink();
      // A bug often needs two calls to agree in a size, which neither can then lower alone.
      shrink_call(best_.earlier.size(), /*changes_others_alike=*/true);
      for (std::size_t index = best_.earlier.size() + 1; index-- > 0 && seconds_left() > 0;)
        shrink_call(std::min(index, best_.earlier.size()), /*changes_others_alike=*/false);
    }
    return seconds_left() > 0;
  }

 private:
  double seconds_left() const { return time_limit_seconds_ - stopwatch_.seconds(); }

  ShrinkAttempt propose(Calls calls) {
    ShrinkAttempt attempt = run_(joined(std::move(calls)));
    if (attempt.reproduces && is_simpler(attempt.record, best_)) {
      best_ = attempt.record;
      ++improvements_;
    }
    return attempt;
  }

  // Deletes runs of earlier calls, from the longest to single ones.
  void delete_calls() {
    for (std::size_t length = std::bit_ceil(best_.earlier.size()); length > 0; length /= 2) {
      for (std::size_t first = 0; first < best_.earlier.size() && seconds_left() > 0;) {
        Calls calls = calls_of(best_);
        const auto begin = calls.begin() + static_cast<std::ptrdiff_t>(first);
        calls.erase(begin, begin + static_cast<std::ptrdiff_t>(std::min(length, best_.earlier.size() - first)));
        if (!propose(std::move(calls)).reproduces) first += length;
      }
    }
  }

  void shrink_call(std::size_t index, bool changes_others_alike) {
    const std::size_t count = best_.earlier.size() + 1;
    const auto run_call = [&](const Input& candidate) -> ShrinkAttempt {
      Calls calls = calls_of(best_);
      if (calls.size() != count) return {};  // an earlier call has turned out to fail, so the passes start again
      const Input before = std::exchange(calls[index], candidate);
      for (std::size_t other = 0; changes_others_alike && other < count; ++other) {
        if (other != index) change_alike(before, candidate, calls[other]);
      }
      ShrinkAttempt attempt = propose(std::move(calls));
      Calls ran = calls_of(std::move(attempt.record));
      if (index >= ran.size()) return {};
      return {.record = std::move(ran[index]), .reproduces = attempt.reproduces && ran.size() == count};
    };
    Shrinker(calls_of(best_)[index], run_call, seconds_left()).shrink();
  }

  Input best_;
  const Shrinker::RunCandidate& run_;
  double time_limit_seconds_;
  Stopwatch stopwatch_;
  std::uint64_t improvements_ = 0;
};

}  // namespace

bool shrink_calls(Input failing, const Shrinker::RunCandidate& run, double time_limit_seconds) {
  if (failing.earlier.empty()) return Shrinker(std::move(failing), run, time_limit_seconds).shrink();
  return CallShrinker(std::move(failing), run, time_limit_seconds).shrink();
}

}  // namespace warpdiff::input
