// Runs mutants of the inputs that libFuzzer picks, and sets aside those worth its attention: the ones with new
// coverage, a new finding, or an error.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "harness/confirm/case_checker.hpp"
#include "harness/search/features.hpp"
#include "harness/search/mutant_queue.hpp"
#include "support/stopwatch.hpp"

namespace warpdiff::harness {

// Ids of findings that have been reported.
using KnownIds = std::set<std::string>;

class Search : private Feed {
 public:
  Search(CaseChecker& checker, const protocol::Budget& budget, const KnownIds& known)
      : checker_(checker), budget_(budget), known_(known) {}

  // Runs an input that the search did not make. One that `is_studied` may become a parent.
  CaseResult run_seed(const input::Seed& seed, bool is_studied);

  // For a case that may become a parent under that key, which is a hash of its file.
  void study(const CaseResult& examination, std::uint64_t key);

  // Whether it must be given the input of that key.
  bool has_forgotten(std::uint64_t key) const { return !parents_.contains(key); }
  void remember(std::uint64_t key, input::Input input);

  // Gives that parent a turn. Unless something is set aside already, mutants run once there are enough for some
  // batches.
  void explore(std::uint64_t key, std::uint64_t random_seed);

  std::optional<CaseResult> take_next();
  bool has_set_aside() const { return !set_aside_.empty(); }

  bool uses(protocol::Guide guide) const { return !checker_.settings().unused_guides.contains(guide); }

  bool is_exhausted() const;
  protocol::Statistics statistics() const;

  // By id, how many cases have had each known finding since the last call.
  std::map<std::string, std::uint64_t> take_known_counts() { return std::exchange(known_counts_, {}); }

  // For time that was spent on something else, such as shrinking.
  void discount(double seconds) { other_seconds_ += seconds; }

 private:
  static constexpr std::size_t kLeastBatches = 16;

  input::Source* next(std::size_t slot) override;
  void take(std::size_t slot, const CaseRun& run) override;

  void screen_mutants();
  void adapt_batches(bool may_grow, double seconds);
  void run_samples_as_shipped();
  CaseChecker::Depth depth_for_study() const;
  bool add_features(const std::vector<Hit>& device_hits, const std::vector<Hit>& host_hits);
  bool is_suspect(const std::vector<Finding>& findings, const std::string& error) const;
  bool count_known(const std::vector<Finding>& findings);
  void confirm(CaseResult screened, bool was_alone);

  CaseChecker& checker_;
  protocol::Budget budget_;
  const KnownIds& known_;
  bool uses_device_coverage_ = uses(protocol::Guide::device_coverage);
  FeatureSet features_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Parent>> parents_;
  std::size_t parents_bytes_ = 0;
  std::shared_ptr<Parent> parent_;  // the latest
  std::shared_ptr<Parent> mate_;
  MutantQueue mutants_;
  std::size_t batches_ = kLeastBatches;  // in a screening
  std::deque<CaseResult> set_aside_;

  // Of the screening that is under way.
  std::size_t running_ = 0;
  std::size_t cases_before_clock_ = 0;
  std::vector<CaseResult> notable_;
  std::size_t samples_wanted_ = 0;
  std::vector<input::Input> samples_;

  protocol::Statistics statistics_;
  std::map<std::string, std::uint64_t> known_counts_;
  Stopwatch stopwatch_;
  double other_seconds_ = 0;
  double sampling_seconds_ = 0;
  std::uint64_t samples_run_ = 0;
};

}  // namespace warpdiff::harness
