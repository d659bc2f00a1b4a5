// Looks for bugs that only a huge case shows, such as an offset that overflows, and decides how much work the
// simulator spends on such a case.
//
// Mutants are huge only by rare chance. So if a target's ranges allow it, this runs *probes*: cases whose sizes are all
// near their largest. A probe runs in a fresh process where there is one, since the target's own code may not be fit
// for such sizes.
#pragma once

#include "harness/confirm/fresh_checker.hpp"
#include "support/random.hpp"

namespace warpdiff::harness {

class HugeSearch {
 public:
  explicit HugeSearch(CaseChecker& checker) : checker_(checker) {}

  // Call it for each seed input and each mutant.
  void count(const CaseResult& result) {
    ++cases_;
    steps_ += result.simulated_steps;
    const BatchingObstacles& sizes = result.obstacles;
    if (sizes.size_bits >= kLeastSizeBits || sizes.may_draw_huge_array || sizes.has_huge_buffer ||
        result.is_cut_short || result.huge_work > devices::kFreeWork)
      count_large(result);
  }

  // A large mutant is cut short only if the target has huge cases too. Until that is known, one that was counts as
  // nothing, and only starts the probes.
  bool is_premature(const CaseResult& mutant) const { return mutant.is_cut_short && !has_huge_cases_; }

  // Sets the work that the next huge cases may do.
  void share_work();

  bool is_probe_due() const { return cases_ >= next_probe_; }
  // Returns nothing if the case says nothing about the target.
  std::optional<CaseResult> run_probe(std::uint64_t seed, double search_seconds);

 private:
  // With elements of 16 bytes, sizes whose product has this many bits make 2^31 bytes.
  static constexpr unsigned kLeastSizeBits = 27;

  void count_large(const CaseResult& result);
  void note_huge_case();
  void plan_next_probe();
  void give_up_probes();
  bool learn_from_probe(const CaseResult& result);

  CaseChecker& checker_;
  std::uint64_t cases_ = 0;
  std::uint64_t steps_ = 0;       // of those cases
  std::uint64_t cut_short_ = 0;   // how many of them were
  std::uint64_t long_work_ = 0;   // of the huge cases that were given more than the free work
  std::uint64_t long_steps_ = 0;  // their part of `steps_`

  bool has_begun_probes_ = false;
  bool has_huge_cases_ = false;
  std::uint64_t next_probe_ = UINT64_MAX;  // as a count of cases
  unsigned probes_ = 0;
  unsigned useless_probes_ = 0;  // since the last that launched on a huge buffer
  double probe_seconds_ = 0;
  double halvings_ = 0;  // as in input::LargePlan; it follows the largest sizes that the target accepts
};

}  // namespace warpdiff::harness
