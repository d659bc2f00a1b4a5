#include "harness/confirm/execution_policy.hpp"

#include <fmt/format.h>

#include <utility>

namespace warpdiff::harness {

void ExecutionPolicy::need_views(std::string_view why) {
  keeps_state_ = true;
  if (!may_use_views_) return stop_batching(why);
  if (mode_ == Mode::batched) views_.note_need();
}

void ExecutionPolicy::note_left_memory(bool is_on_purpose) {
  constexpr unsigned kMostChanges = 100;
  if (mode_ != Mode::batched) return;
  views_.note_change(is_on_purpose);
  if (views_.changes() > kMostChanges) stop_batching("more and more of its allocations outlive their cases");
}

void ExecutionPolicy::note_use_of_views() {
  if (std::exchange(has_used_views_, true)) return;
  unchecked_.push_back({.reason = "shorter-runs",
                        .text = "cases in batches had their own copies of the kept memory, so a bug that needs very "
                                "many calls in a row takes more cases to show"});
}

void ExecutionPolicy::note_failure_after_views() {
  constexpr std::string_view kWhat = "a case failed after batches had used copies of its kept memory";
  stop_batching(kWhat);
  unchecked_.push_back({.reason = "after-failure", .text = fmt::format("{}, so that failure did not count", kWhat)});
}

void ExecutionPolicy::stop_batching(std::string_view why) {
  if (mode_ != Mode::batched) return;
  mode_ = Mode::unbatched;
  notify_(fmt::format("{} runs unbatched: {}", target_, why));
}

void ExecutionPolicy::use_shipped_code(std::string_view why) {
  if (!is_instrumented()) return;
  mode_ = Mode::as_shipped;
  may_cross_check_ = false;
  notify_(fmt::format("{} runs unbatched and as shipped, with guard zones as its only check: {}", target_, why));
  unchecked_.push_back(
      {.reason = "as-shipped",
       .text =
           fmt::format("kernels ran as shipped, with guard zones as their only check and no cross-check: {}", why)});
}

void ExecutionPolicy::stop_cross_checking(std::string_view why) {
  if (!may_cross_check_) return;
  may_cross_check_ = false;
  notify_(fmt::format("{} is no longer cross-checked on the simulator: {}", target_, why));
  unchecked_.push_back(
      {.reason = "no-cross-check",
       .text = fmt::format("the simulator's checks for races and uninitialised data did not run: {}", why)});
}

}  // namespace warpdiff::harness
