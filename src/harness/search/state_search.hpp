// What a search does about state that a target keeps from case to case. Mutants run one after another in the worker, as
// in a plain test. This finds the bugs that earlier cases hide, and gives a failure the earlier calls that it needs.
#pragma once

#include <map>
#include <set>

#include "harness/confirm/fresh_checker.hpp"
#include "harness/search/sampler.hpp"
#include "results/statistics.hpp"

namespace warpdiff::harness {

// Ids of findings that have been reported.
using KnownIds = std::set<std::string>;

class StateSearch {
 public:
  StateSearch(CaseChecker& checker, const Budget& budget, const KnownIds& known);

  FreshChecker& fresh() { return fresh_; }

  // For a reproducer, or any input that is not for a search.
  CaseResult replay(const input::Seed& seed);

  // For a seed input that holds earlier calls, and is no reproducer.
  CaseResult run_calls(const input::Seed& seed);

  // For a seed input or an interesting case that has run in this process. Returns the result that counts.
  CaseResult settle(CaseResult result);

  // Passing mutants run again in fresh processes, as many as a share of the time allows.
  void begin_round(double search_seconds);
  bool wants_sample() const { return sampler_->wants_more(); }
  void add_sample(CaseResult passed) { sampler_->add(std::move(passed)); }
  std::vector<CaseResult> end_round();  // returns the cases that are interesting

  // Adds the cases that ran in no fresh process, if there is a sign of state that could hide a bug in them.
  void add_unchecked(Statistics& statistics) const;

  void note_known_bug() { has_failed_ = true; }

 private:
  CaseResult settle_pass(CaseResult passed);
  void count_as_fresh(const CaseResult& result);
  CaseResult run_calls_freshly(const input::Seed& seed);
  bool is_new_failure(const Finding& finding) const;
  bool is_worth_simulating(const CaseResult& passed) const;
  std::optional<CaseResult> find_hidden_failure(const CaseResult& passed, bool may_start_gpu);
  std::optional<CaseResult> run_sample(CaseResult passed);
  std::optional<CaseResult> gather_for_corpus(const CaseResult& passed);

  CaseChecker& checker_;
  const KnownIds& known_;
  FreshChecker fresh_;
  Sampler<CaseResult> with_state_;
  Sampler<CaseResult> with_host_variables_;
  Sampler<CaseResult> without_state_;
  Sampler<CaseResult>* sampler_ = &without_state_;
  double seconds_left_without_state_;  // for seed inputs and cases with new coverage
  std::uint64_t fresh_cases_ = 0;      // and replayed ones, whose own results say if they were not fresh
  std::uint64_t rounds_ = 0;
  double search_seconds_ = 0;  // when the latest round began
  std::optional<input::Input> previous_sample_;
  std::vector<input::Input> calls_for_corpus_;
  bool has_calls_in_corpus_ = false;
  bool has_failed_ = false;                       // a case in this process has
  std::map<std::string, std::uint64_t> dropped_;  // by id, how many failures only an earlier failure could explain
};

}  // namespace warpdiff::harness
