#pragma once

#include <map>

#include "harness/run/runner.hpp"
#include "input/format/seed.hpp"

namespace warpdiff::test {

// Gives a runner each seed once, and keeps the results in the order of the seeds.
class SeedFeed : public harness::Feed {
 public:
  explicit SeedFeed(const std::vector<input::Seed>& seeds) : results(seeds.size()), seeds_(seeds) {}

  input::Source* next(std::size_t slot) override {
    if (sources_.size() == seeds_.size()) return nullptr;
    index_in_slot_[slot] = sources_.size();
    return sources_.emplace_back(seeds_[sources_.size()].make_source()).get();
  }
  void take(std::size_t slot, const harness::CaseRun& run) override {
    results[index_in_slot_.at(slot)] = run.snapshot();
  }

  std::vector<CaseResult> results;

 private:
  const std::vector<input::Seed>& seeds_;
  std::vector<std::unique_ptr<input::Source>> sources_;
  std::map<std::size_t, std::size_t> index_in_slot_;
};

}  // namespace warpdiff::test
