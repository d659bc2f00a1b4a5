// How a campaign is going, for programs.
#pragma once

#include "support/descriptor.hpp"
#include "support/files.hpp"
#include "tool/output/progress.hpp"

namespace warpdiff::report {

// A JSON Lines file with one writer, since appending from several machines is not atomic on NFS.
class StatisticsFile {
 public:
  explicit StatisticsFile(fs::path path) : path_(std::move(path)) {}

  // `sample` may be called often: it appends ever more rarely as the campaign goes on. Both throw an Error if they
  // cannot write, and leave only whole lines.
  void sample(const std::vector<TargetProgress>& targets);
  void append(const std::vector<TargetProgress>& targets);

 private:
  fs::path path_;
  Descriptor file_;
  off_t bytes_ = 0;
  std::vector<TargetProgress> written_;
  Stopwatch elapsed_;
  double last_written_ = 0;
};

}  // namespace warpdiff::report
