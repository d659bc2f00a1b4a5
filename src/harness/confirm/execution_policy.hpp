// Chooses how a target's cases run. A target starts in the quickest mode that the device has, and falls back to a
// slower one when a case shows that it must. It never goes back. This only decides, and runs nothing.
#pragma once

#include <functional>

#include "harness/confirm/view_schedule.hpp"
#include "results/case_result.hpp"

namespace warpdiff::harness {

class ExecutionPolicy {
 public:
  enum class Mode : std::uint8_t {
    simulator,
    batched,     // instrumented on the GPU, many cases in one launch
    unbatched,   // instrumented on the GPU, one case at a time
    as_shipped,  // the program's own cubins, one case at a time
  };

  // `notify` takes a line for the user, each time that the policy falls back.
  ExecutionPolicy(std::string target, Mode first, std::function<void(const std::string&)> notify)
      : target_(std::move(target)), notify_(std::move(notify)), mode_(first), may_cross_check_(is_instrumented()) {}

  Mode mode() const { return mode_; }
  bool is_instrumented() const { return mode_ == Mode::batched || mode_ == Mode::unbatched; }
  // Whether a case that ran on the GPU may also run on the simulator, for the checks that only it has.
  bool may_cross_check() const { return may_cross_check_; }

  // Whether the target's cases leave something behind that later cases may use.
  bool keeps_state() const { return keeps_state_; }
  void note_state() { keeps_state_ = true; }

  // Lets a target that keeps device memory or module variables stay batched. Its cases then change host variables and
  // device memory out of step, so the caller must trust no failure that a fresh process has not shown.
  void allow_views() { may_use_views_ = true; }
  ViewSchedule& views() { return views_; }
  const ViewSchedule& views() const { return views_; }
  // Whether any case of this process has had views.
  bool has_used_views() const { return has_used_views_; }
  void note_use_of_views();
  // For a failure that views may have caused. The summary lists it, since it may also be a real one that is flaky.
  void note_failure_after_views();

  // The checks that its fall-backs have lost.
  const std::vector<Unchecked>& unchecked() const { return unchecked_; }

  // Takes what a case did, on whichever device it ran.
  void learn_from(const BatchingObstacles& obstacles) {
    if (obstacles.needs_shipped_code) use_shipped_code(*obstacles.needs_shipped_code);
    if (obstacles.may_draw_huge_array || obstacles.has_huge_buffer)
      stop_batching("one of its draws or buffers may pass 64 MiB");
    if (obstacles.must_run_alone != nullptr) stop_batching(obstacles.must_run_alone);
    keeps_state_ |= obstacles.has_changed_state;
    if (obstacles.shared_state) {
      stop_batching(*obstacles.shared_state);
      keeps_state_ = true;
    }
    if (obstacles.has_kept_memory) need_views("device memory outlives a case");
    if (obstacles.uses_variable) need_views("it uses a module variable");
  }

  // For a case that has left memory allocated in this process.
  void note_left_memory(bool is_on_purpose);

  // Each does nothing if the target has fallen back that far already, or runs on the simulator.
  void stop_batching(std::string_view why);
  void use_shipped_code(std::string_view why);
  void stop_cross_checking(std::string_view why);

 private:
  void need_views(std::string_view why);

  std::string target_;
  std::function<void(const std::string&)> notify_;
  Mode mode_;
  bool may_cross_check_;
  bool keeps_state_ = false;
  bool may_use_views_ = false;
  bool has_used_views_ = false;
  ViewSchedule views_;
  std::vector<Unchecked> unchecked_;
};

}  // namespace warpdiff::harness
