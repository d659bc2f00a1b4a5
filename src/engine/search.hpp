// Runs mutants of the inputs that libFuzzer picks, a batch at a time, and sets aside those worth its attention: the
// ones with new coverage, a new finding, or an error.
#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "engine/features.hpp"
#include "engine/judge.hpp"
#include "input/mutant_source.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::engine {

// Ids of findings that have been reported.
using KnownIds = std::set<std::string>;

// An entry of the corpus.
struct Parent {
  input::Input input;
  std::uint64_t key = 0;  // a hash of its file
};

class Search {
 public:
  Search(Judge& judge, const protocol::Budget& budget, const KnownIds& known)
      : judge_(judge), budget_(budget), known_(known) {}

  // Runs an input that the search did not make.
  Examination run_seed(const input::Seed& seed);

  // Tries mutants for a short while, unless something is set aside already.
  void explore(const Parent& parent, const Parent& mate, std::uint64_t random_seed);

  // For a case that may become a parent under that key.
  void study(const Examination& examination, std::uint64_t key);

  std::optional<Examination> take_next();
  bool has_set_aside() const { return !set_aside_.empty(); }

  bool uses(protocol::Guide guide) const { return !judge_.settings().unused_guides.contains(guide); }

  bool is_exhausted() const;
  protocol::Statistics statistics() const;

  // For time that was spent on something else, such as shrinking.
  void discount(double seconds) { other_seconds_ += seconds; }

 private:
  void run_batch(const Parent& parent, const Parent& mate, Random& random);
  bool add_features(const std::vector<runtime::Hit>& device_hits, const std::vector<runtime::Hit>& host_hits);
  bool is_suspect(const std::vector<Finding>& findings, const std::string& error) const;
  void confirm(Examination screened, std::size_t batch_size);

  Judge& judge_;
  protocol::Budget budget_;
  const KnownIds& known_;
  FeatureSet features_;
  std::unordered_map<std::uint64_t, std::vector<input::Operands>> operands_;  // by the parent's key
  std::deque<Examination> set_aside_;
  std::vector<input::MutantSource> mutants_;
  std::vector<input::Source*> sources_;
  std::uint64_t work_ = 0;  // edges taken by the mutants of the parent in hand
  double usual_work_ = 0;   // by one mutant, for recent parents

  protocol::Statistics statistics_;
  Stopwatch stopwatch_;
  double other_seconds_ = 0;
  double sampling_seconds_ = 0;
};

}  // namespace warpdiff::engine
