// Runs mutants of the corpus entries that libFuzzer picks. Only the interesting cases go back to libFuzzer: those with
// new coverage, a new finding, or an error. Mutants run in rounds of many batches. A round ends early at an interesting
// case, which is confirmed once the round is over.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

#include "harness/confirm/case_checker.hpp"
#include "harness/confirm/kept_memory_watch.hpp"
#include "harness/confirm/special_inputs.hpp"
#include "harness/search/features.hpp"
#include "harness/search/huge_search.hpp"
#include "harness/search/mutant_queue.hpp"
#include "harness/search/sampler.hpp"
#include "harness/search/state_search.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {

class Search : private Feed {
 public:
  Search(CaseChecker& checker, const Budget& budget, const KnownIds& known)
      : checker_(checker), budget_(budget), known_(known), state_(checker, budget, known) {}

  FreshChecker& fresh() { return state_.fresh(); }

  // Runs an input that the search did not make, such as a seed input.
  CaseResult run_seed(const input::Seed& seed, bool may_become_parent);

  // For a corpus entry that another worker has confirmed and cross-checked. Each wait for a GPU that many workers share
  // is long, so this only gets its coverage. Call it only if there is time for new coverage.
  CaseResult run_entry_of_other_worker(const input::Seed& seed);
  bool has_time_for_new_coverage() const;

  // Keeps a case's input as a possible parent, and traces the operands of its comparisons. `key` is a hash of the
  // input's file.
  void add_parent(const CaseResult& result, std::uint64_t key);

  // The parents that are kept have a limit on their memory. One that is missing must be given again before it is
  // mutated.
  bool lacks_parent(std::uint64_t key) const { return !parents_.contains(key); }
  void keep_parent(std::uint64_t key, input::Input input);

  // Queues that parent's mutants, and runs a round once enough are queued. It does neither while an interesting case is
  // waiting to be taken.
  void queue_mutants_of(std::uint64_t key, std::uint64_t random_seed);

  // The oldest interesting case that is waiting, if any.
  std::optional<CaseResult> take_interesting();
  bool has_interesting() const { return !interesting_.empty(); }

  bool uses(Guide guide) const { return !checker_.settings().unused_guides.contains(guide); }

  // Whether the budget is spent, or a great many cases have run and the search is still inconclusive.
  bool is_exhausted() const;
  bool only_counts_cases() const { return budget_.cases && !budget_.seconds; }
  Statistics statistics() const;

  // A round ends early once this returns false.
  void ask_before_each_case(std::function<bool()> may_go_on) { may_go_on_ = std::move(may_go_on); }

  // By id, how many cases have had each known finding since the last call.
  std::map<std::string, std::uint64_t> take_known_counts() { return std::exchange(known_counts_, {}); }

  // The known findings that have shown in a new instance since the last call.
  std::vector<Finding> take_new_instances() { return std::exchange(new_instances_, {}); }

  // Leaves time that was spent on something else, such as shrinking, out of the budget and the statistics.
  void exclude_seconds(double seconds) { excluded_seconds_ += seconds; }

 private:
  static constexpr std::size_t kLeastBatches = 16;

  input::Source* next(std::size_t slot) override;
  void take(std::size_t slot, const CaseRun& run) override;

  void run_probe(std::uint64_t random_seed);
  void prepare_to_hand_over(CaseResult& result);
  void run_round();
  void adapt_round_length(bool may_grow, double seconds);
  void run_samples(Sampler<input::Input>& sampler, CaseChecker::Depth depth);
  CaseChecker::Depth depth_for_parent() const;
  bool add_features(const CaseCoverage& coverage);
  bool has_new_failure(const CaseResult& result) const;
  bool count_known(const std::vector<Finding>& findings);
  void check_new_coverage();
  void watch_kept_memory(const CaseResult& with_new_coverage);
  void confirm_repeated_call(CaseResult failed);
  void confirm(CaseResult result, bool was_alone);
  double seconds() const { return stopwatch_.seconds() - excluded_seconds_; }

  CaseChecker& checker_;
  Budget budget_;
  const KnownIds& known_;
  StateSearch state_;
  KeptMemoryWatch kept_memory_{checker_.runner()};
  HugeSearch huge_{checker_};
  std::function<bool()> may_go_on_;  // may be empty
  bool uses_device_coverage_ = uses(Guide::device_coverage);
  FeatureSet features_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Parent>> parents_;
  std::size_t parents_bytes_ = 0;
  std::shared_ptr<Parent> latest_parent_;
  std::shared_ptr<Parent> second_parent_;
  MutantQueue mutants_;
  std::size_t batches_in_round_ = kLeastBatches;
  std::deque<CaseResult> interesting_;     // confirmed, and waiting to be taken
  std::deque<input::Input> new_coverage_;  // passed in a first run on the GPU, and waiting for their other checks
  double seconds_on_new_coverage_ = 0;

  // Of the round that is under way.
  std::size_t running_ = 0;  // how many cases have started and not ended
  std::size_t cases_until_budget_check_ = 0;
  std::vector<CaseResult> unconfirmed_;  // interesting in their first runs
  // Instrumented code could hide a compiler bug or a race, so some passing cases run as shipped too.
  Sampler<input::Input> shipped_samples_{0.02};
  // Cases whose commands may overlap, for the simulator's check. Whether they race may depend on a value, and so need
  // not show in their coverage.
  Sampler<input::Input> overlap_samples_{0.1};
  SpecialInputSampler special_samples_;

  Statistics statistics_;
  std::map<std::string, std::uint64_t> known_counts_;
  std::vector<Finding> known_instances_;
  std::vector<Finding> new_instances_;
  Stopwatch stopwatch_;
  double excluded_seconds_ = 0;
};

}  // namespace warpdiff::harness
