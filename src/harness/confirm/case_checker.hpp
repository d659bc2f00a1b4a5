// How the search, replay and shrinking run a target's cases. It joins three parts: ExecutionPolicy chooses how a case
// runs first, BatchSizer how many run together, and Confirmer what the case must show before it is reported.
#pragma once

#include "harness/confirm/confirmer.hpp"
#include "harness/run/batch_sizer.hpp"

namespace warpdiff::harness {

class CaseChecker {
 public:
  // How much is done for one input. Each step includes those before it.
  enum class Depth : std::uint8_t {
    quick,           // one run, in which any long loop counts as a hang; nothing is confirmed
    chosen_device,   // the real limit of iterations, and what is found is confirmed
    with_simulator,  // a case that ran on the GPU is cross-checked
    with_operands,   // the cross-check also traces the operands of comparisons
  };

  CaseChecker(Devices& devices, const Target& target) : runner_(devices, target) {}
  CaseChecker(const CaseChecker&) = delete;
  CaseChecker& operator=(const CaseChecker&) = delete;

  const Settings& settings() const { return runner_.devices().settings(); }
  const Target& target() const { return runner_.target(); }

  TargetRunner& runner() { return runner_; }
  Confirmer& confirmer() { return confirmer_; }

  // Runs one input alone. What earlier cases left in this process may change the result: see FreshChecker.
  CaseResult run_checked(const input::Seed& seed, Depth depth = Depth::with_simulator);

  // Gives the same results as `run_checked`, in order. An input that passes in a batch does not run alone on the GPU.
  // `run_one` takes the place of `run_checked`, unless it is empty. `after_batch` gets those that passed in a batch.
  void run_all_checked(std::span<const input::Seed> seeds, const std::function<void(const CaseResult&)>& receive,
                       std::function<CaseResult(const input::Seed&)> run_one = {},
                       const std::function<CaseResult(CaseResult)>& after_batch = std::identity());

  // Gives the feed's cases their first runs, as quickly as the target allows. It may stop before the feed has ended.
  void run_batches(Feed& feed);
  std::size_t batch_size() const {
    const bool runs_alone = !is_batched() || runner_.policy().views().wants_cases_alone();
    return runs_alone ? 1 : std::min(sizer_.size(), largest_with_views_);
  }
  bool is_batched() const { return runner_.policy().mode() == ExecutionPolicy::Mode::batched; }
  void stop_batching(std::string_view why) { runner_.policy().stop_batching(why); }

  // True on the simulator and as shipped, where a result of `run_batches` needs only the next two.
  bool first_run_is_final() const { return !runner_.policy().is_instrumented(); }
  void retry_with_other_poisons(CaseResult& result) { confirmer_.retry_with_other_poisons(result); }
  void sort_mismatches(CaseResult& result);

  // For a case that failed in `run_batches`, when that is not final.
  CaseResult confirm(CaseResult failed, bool ran_alone);

  // What the case's comparisons compare: in host code, and in its kernels if the simulator can run them.
  std::vector<input::Operands> trace_operands(const CaseResult& result);

 private:
  void keep_passing(std::span<const input::Seed> seeds, std::vector<std::optional<CaseResult>>& passed,
                    bool runs_shipped_code);
  void prepare_views();
  std::optional<CaseResult> fail_after_calls_of_slot(const input::Input& failed);
  void confirm_and_cross_check(CaseResult& result, Depth depth, bool has_failed);

  TargetRunner runner_;
  BatchSizer sizer_;
  std::size_t largest_with_views_ = BatchSizer::kLargest;  // the size of the batches whose views fit
  unsigned changes_before_views_ = 0;                      // ViewSchedule::changes when the views were made
  unsigned changes_before_batches_ = 0;  // ViewSchedule::changes_on_purpose when `run_batches` last began
  Confirmer confirmer_{runner_};
};

}  // namespace warpdiff::harness
