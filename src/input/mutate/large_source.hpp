#pragma once

#include "input/values/range.hpp"
#include "input/values/source.hpp"
#include "support/random.hpp"

namespace warpdiff::input {

struct LargePlan {
  std::uint64_t seed = 0;
  double halvings = 0;  // each size is halved a random number of times up to this, which need not be whole
};

// Supplies a random case whose sizes are all the largest that their draws allow, or near that. A size is what `t.size`
// draws, or the length of an array. An integer with a range, or an option, may be one too.
class LargeSource : public Source {
 public:
  explicit LargeSource(const LargePlan& plan) : random_(plan.seed), halvings_(plan.halvings) {}

  void fill(const Domain& domain, const CaseProgress& progress, Value& value) override;

 private:
  std::uint64_t near(std::uint64_t largest);

  Random random_;
  double halvings_;
};

}  // namespace warpdiff::input
