// How a campaign is going, on a terminal and in a log.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/report/target_progress.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::report {

// Writes to standard error. On a terminal that is a table, redrawn in place. Elsewhere it is plain lines, now and then.
class ProgressView {
 public:
  ProgressView();
  ProgressView(const ProgressView&) = delete;
  ProgressView& operator=(const ProgressView&) = delete;
  ~ProgressView() { erase(); }

  // May be called often, since it limits its own rate.
  void show(const std::vector<TargetProgress>& targets);

  // Makes room for other output.
  void erase();

 private:
  void draw(std::vector<TargetProgress> targets);

  bool is_live_;
  bool has_colour_;
  std::size_t lines_drawn_ = 0;
  Stopwatch elapsed_;
  double last_shown_ = 0;
};

}  // namespace warpdiff::report
