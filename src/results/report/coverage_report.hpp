// Which kernels and device source lines a campaign never ran.
#pragma once

#include <vector>

#include "results/protocol/kernel_coverage.hpp"

namespace warpdiff::report {

struct Coverage {
  std::vector<protocol::KernelCoverage> kernels;  // all of the program's
  std::string error;                              // why nothing is known, if so
  bool omits_targets = false;                     // whose kernels cannot be told from the others
};

struct LineRange {
  unsigned first = 0;
  unsigned last = 0;
};

// Its pointers are into the Coverage.
struct CoverageGaps {
  std::size_t kernel_count = 0;  // the user's
  std::vector<const protocol::KernelCoverage*> kernels_never_run;
  std::vector<const protocol::KernelCoverage*> kernels_not_collected;

  // Of the kernels that ran, without the lines of which it is unknown whether they did.
  std::size_t line_count = 0;
  std::size_t lines_run = 0;
  std::map<std::string, std::vector<LineRange>> lines_never_run;
};

CoverageGaps gaps_in(const Coverage& coverage);

// Whether each of the user's device lines ran, those of kernels that never did too. A line in doubt is left out.
protocol::SourceLines lines_of_user(const Coverage& coverage);

// The same as a tracefile, with absolute paths. A count is 1 or 0.
std::string to_lcov(const Coverage& coverage);

// A few lines, however large the program is.
std::string summarize(const Coverage& coverage);

}  // namespace warpdiff::report
