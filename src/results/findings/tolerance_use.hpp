#pragma once

#include <string>

namespace warpdiff {

// How close a passing comparison came to failing.
struct ToleranceUse {
  double share = 0;        // the error as a share of the tolerance, from 0 to 1
  std::string comparison;  // its name

  // Keeps whichever of the two came closer to failing.
  void raise(double other_share, std::string_view other_comparison) {
    if (other_share <= share) return;
    share = other_share;
    comparison = other_comparison;
  }
};

}  // namespace warpdiff
