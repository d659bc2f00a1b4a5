#pragma once

#include <unordered_set>

#include "input/values/input.hpp"
#include "results/protocol/broadcast_log.hpp"
#include "support/files.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::tool {

// One target's corpus folder, and the coverage of all its workers together. Workers often make the same discovery at
// once, so only an input that is new to all of them is saved and passed on.
class SharedCorpus {
 public:
  SharedCorpus(fs::path folder, const protocol::BroadcastLog& broadcasts);

  // Saves and broadcasts the input if it has a new feature. Returns whether it did.
  bool offer(const input::Input& input, const std::vector<std::uint32_t>& features);

  // Returns the features that were new.
  std::vector<std::uint32_t> add_features(const std::vector<std::uint32_t>& features);

  // Broadcasts the inputs that other campaigns have saved. It may be called often, since it scans only now and then.
  void refresh();

  std::size_t size() const { return names_.size(); }
  std::size_t feature_count() const { return features_.size(); }

 private:
  void scan();

  fs::path folder_;
  const protocol::BroadcastLog& broadcasts_;
  std::unordered_set<std::string> names_;
  std::unordered_set<std::uint32_t> features_;
  Stopwatch since_scan_;
  double scan_seconds_ = 0;
};

}  // namespace warpdiff::tool
