// Coverage as libFuzzer sees it: a counter, and which of eight buckets its count falls in.
#pragma once

#include <vector>

#include "ptx/edges.hpp"
#include "results/coverage_hits.hpp"

namespace warpdiff::harness {

// A byte that libFuzzer puts into the bucket for a device's count. Those count threads, so the scale is wider.
std::uint8_t counter_for(std::uint32_t device_count);

// The share of its tolerance that a case used, as one of these levels. Each is a feature, so the search climbs them.
inline constexpr unsigned kToleranceLevels = 63;
unsigned tolerance_level(double share);

// What a search would keep a case for, ascending.
std::vector<std::uint32_t> list_features(const std::vector<Hit>& device_hits, const std::vector<Hit>& host_hits,
                                         double tolerance_share);

// Mirrors libFuzzer's own set, so that it is handed only the cases that it will keep.
class FeatureSet {
 public:
  FeatureSet();

  // Returns whether any was new.
  bool add(const std::vector<Hit>& device_hits, const std::vector<Hit>& host_hits);

  // Returns whether no case has reached its level before.
  bool add_tolerance(double share);

 private:
  unsigned highest_tolerance_level_ = 0;
  std::vector<std::uint8_t> device_buckets_;  // a bit for each
  std::vector<std::uint8_t> host_buckets_;
};

}  // namespace warpdiff::harness
