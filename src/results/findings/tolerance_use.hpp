#pragma once

#include <string>

namespace warpdiff {

// How near a comparison that passed came to failing.
struct ToleranceUse {
  double share = 0;  // of its tolerance, from 0 to 1
  std::string comparison;

  void raise(double other_share, std::string_view other_comparison) {
    if (other_share <= share) return;
    share = other_share;
    comparison = other_comparison;
  }
};

}  // namespace warpdiff
