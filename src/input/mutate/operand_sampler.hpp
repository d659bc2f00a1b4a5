#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "input/mutate/operands.hpp"

namespace warpdiff::input {

// Keeps a few different pairs from each comparison, however often it runs: the first ones, and then ever fewer.
class OperandSampler {
 public:
  static constexpr std::size_t kMostInAll = 512;

  void clear() {
    if (!sites_.empty()) sites_.clear();
  }

  void add(std::uintptr_t site_key, const Operands& operands, std::vector<Operands>& kept) {
    constexpr std::size_t kFirstOfSite = 8;
    if (operands.first == operands.second || kept.size() >= kMostInAll) return;
    Site& site = sites_[site_key];
    if (++site.runs < site.next_wanted || std::count(site.kept.begin(), site.kept.end(), operands) != 0) return;
    if (site.kept.size() >= kFirstOfSite) site.next_wanted = site.runs + site.runs / 2;
    site.kept.push_back(operands);
    kept.push_back(operands);
  }

 private:
  struct Site {
    std::uint64_t runs = 0;
    std::uint64_t next_wanted = 0;
    std::vector<Operands> kept;
  };

  std::unordered_map<std::uintptr_t, Site> sites_;
};

}  // namespace warpdiff::input
