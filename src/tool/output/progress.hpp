// How a campaign is going, on a terminal and in a log.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "results/report/target_progress.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::report {

// On standard error: a table that is redrawn in place if that is a terminal, and else plain lines now and then.
class ProgressView {
 public:
  ProgressView();
  ProgressView(const ProgressView&) = delete;
  ProgressView& operator=(const ProgressView&) = delete;
  ~ProgressView() { erase(); }

  // As often as is convenient.
  void show(const std::vector<Progress>& targets);

  // Makes room for other output.
  void erase();

 private:
  void draw(std::vector<Progress> targets);

  bool is_live_;
  bool has_colour_;
  std::size_t lines_drawn_ = 0;
  Stopwatch elapsed_;
  double last_shown_ = 0;
};

}  // namespace warpdiff::report
