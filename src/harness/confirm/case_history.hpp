#pragma once

#include <deque>

#include "input/values/input.hpp"
#include "support/bytes.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {

// The inputs that have passed in this process, for a failure that needs what they left behind. It keeps the first,
// which set most state up, and the latest.
class CaseHistory {
 public:
  // A target may keep state where nothing shows it. So the first few inputs of any target are kept.
  bool wants(bool keeps_state) const { return keeps_state || added_ < most_without_state_; }
  void want_all() { most_without_state_ = UINT64_MAX; }
  void add(const input::Input& input);
  void skip() { ++skipped_; }

  std::size_t size() const { return first_.size() + latest_.size(); }

  // Each returns at most `count` inputs, in the order in which they ran.
  std::vector<input::Input> first(std::size_t count) const;
  std::vector<input::Input> latest(std::size_t count) const;

  // Stands for all that ran, for a bug that needs many calls: the first inputs over and over, twice as many as ran.
  std::vector<input::Input> repeated() const;

 private:
  std::vector<input::Input> range(std::size_t begin, std::size_t end) const;

  std::uint64_t most_without_state_ = 256;
  std::uint64_t added_ = 0;
  std::uint64_t skipped_ = 0;
  Stopwatch stopwatch_;
  std::vector<Bytes> first_;
  std::deque<Bytes> latest_;
  std::size_t first_bytes_ = 0;
  std::size_t latest_bytes_ = 0;
};

}  // namespace warpdiff::harness
