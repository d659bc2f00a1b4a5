// Decides when the cases of a target that keeps device memory or module variables run in batches, each with its own
// views of that memory, and when they run alone, on the memory itself.
//
// They run alone until the set of kept allocations has stayed the same for a while, since the other cases of a batch
// cannot use what one of them allocates. They also run alone for a small share of the time after that. That continues
// the one long run of calls that a plain test has, and lets KeptMemoryWatch see what those do to the memory.
#pragma once

#include <cstdint>

#include "support/stopwatch.hpp"

namespace warpdiff::harness {

class ViewSchedule {
 public:
  // How many cases run alone in a row. Slow ones stop sooner, as do those that wait for a GPU which workers share.
  static constexpr unsigned kCasesAlone = 300;
  static constexpr unsigned kLeastCasesAlone = 16;
  static constexpr double kEnoughSecondsAlone = 0.03;

  // A case has shown that batches need views. Until then, the other calls change nothing.
  void note_need() {
    if (is_needed_) return;
    is_needed_ = true;
    begin_cases_alone();
  }
  bool is_needed() const { return is_needed_; }

  // A case has added to the kept allocations: on purpose, or because it ended before it could free them.
  void note_change(bool is_on_purpose) {
    if (!is_needed_) return;
    ++changes_;
    if (is_on_purpose) ++changes_on_purpose_;
    begin_cases_alone();
  }
  unsigned changes() const { return changes_; }
  unsigned changes_on_purpose() const { return changes_on_purpose_; }

  void begin_cases_alone() {
    cases_left_alone_ = kCasesAlone;
    since_cases_alone_ = {};
    seconds_alone_ = 0;
    seconds_with_views_ = 0;
    ++phase_;
  }
  bool wants_cases_alone() const { return cases_left_alone_ > 0; }
  void count_case_alone() {
    if (cases_left_alone_ == 0) return;
    --cases_left_alone_;
    if (cases_left_alone_ <= kCasesAlone - kLeastCasesAlone && since_cases_alone_.seconds() > kEnoughSecondsAlone)
      cases_left_alone_ = 0;
    if (cases_left_alone_ == 0) ++phase_;
  }

  // These take the time of a round of cases.
  void add_seconds_alone(double seconds) { seconds_alone_ += seconds; }
  void add_seconds_with_views(double seconds) {
    constexpr double kShareAlone = 0.04;
    seconds_with_views_ += seconds;
    if (kShareAlone * seconds_with_views_ >= seconds_alone_) begin_cases_alone();
  }

  // It changes whenever a round should start no more cases.
  std::uint64_t phase() const { return phase_; }

 private:
  bool is_needed_ = false;
  unsigned changes_ = 0;
  unsigned changes_on_purpose_ = 0;
  unsigned cases_left_alone_ = 0;
  Stopwatch since_cases_alone_;
  double seconds_alone_ = 0;       // of the latest cases that ran alone in a row
  double seconds_with_views_ = 0;  // since those
  std::uint64_t phase_ = 0;
};

}  // namespace warpdiff::harness
