#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "input/mutate/operands.hpp"

namespace warpdiff::input {

// Keeps a few different pairs of operands from each comparison, however often it runs: the first pairs, and then pairs
// from ever fewer of its runs.
class OperandSampler {
 public:
  static constexpr std::size_t kMostInAll = 512;

  void clear() {
    if (!histories_.empty()) histories_.clear();
  }

  void add(std::uintptr_t comparison_key, const Operands& operands, std::vector<Operands>& kept) {
    constexpr std::size_t kAlwaysKept = 8;
    if (operands.first == operands.second || kept.size() >= kMostInAll) return;
    ComparisonHistory& history = histories_[comparison_key];
    if (++history.runs < history.next_wanted || std::count(history.kept.begin(), history.kept.end(), operands) != 0)
      return;
    if (history.kept.size() >= kAlwaysKept) history.next_wanted = history.runs + history.runs / 2;
    history.kept.push_back(operands);
    kept.push_back(operands);
  }

 private:
  struct ComparisonHistory {
    std::uint64_t runs = 0;
    std::uint64_t next_wanted = 0;
    std::vector<Operands> kept;
  };

  std::unordered_map<std::uintptr_t, ComparisonHistory> histories_;
};

}  // namespace warpdiff::input
