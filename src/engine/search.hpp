// Runs mutants of the inputs that libFuzzer picks, a batch at a time, and sets aside those worth its attention: the
// ones with new coverage, a new finding, or an error.
#pragma once

#include <deque>
#include <set>

#include "engine/features.hpp"
#include "engine/judge.hpp"
#include "input/mutant_source.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::engine {

// Ids of findings that have been reported.
using KnownIds = std::set<std::string>;

class Search {
 public:
  Search(Judge& judge, const protocol::Budget& budget, const KnownIds& known)
      : judge_(judge), budget_(budget), known_(known) {}

  // Runs an input that the search did not make.
  Examination run_seed(const input::Seed& seed);

  // Tries mutants for a short while, unless something is set aside already.
  void explore(const input::Input& parent, std::uint64_t random_seed);
  std::optional<Examination> take_next();
  bool has_set_aside() const { return !set_aside_.empty(); }

  bool is_exhausted() const;
  protocol::Statistics statistics() const;

  // For time that was spent on something else, such as shrinking.
  void discount(double seconds) { other_seconds_ += seconds; }

 private:
  void run_batch(const input::Input& parent, Random& random);
  bool is_suspect(const std::vector<Finding>& findings, const std::string& error) const;
  void confirm(Examination screened, std::size_t batch_size);

  Judge& judge_;
  protocol::Budget budget_;
  const KnownIds& known_;
  FeatureSet features_;
  std::deque<Examination> set_aside_;
  std::vector<input::MutantSource> mutants_;
  std::vector<input::Source*> sources_;

  protocol::Statistics statistics_;
  Stopwatch stopwatch_;
  double other_seconds_ = 0;
  double sampling_seconds_ = 0;
};

}  // namespace warpdiff::engine
