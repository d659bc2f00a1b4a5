// Turns the result of a case's first run into one that can be reported, by running the case again in other ways.
//
// On a GPU, mismatches and host crashes count only if the shipped code shows them. Faults and hangs come from the
// instrumented code, which catches them safely. The simulator adds what hardware passes in silence, such as races.
#pragma once

#include "harness/confirm/target_runner.hpp"

namespace warpdiff::harness {

class Confirmer {
 public:
  explicit Confirmer(TargetRunner& runner) : runner_(runner) {}

  // For a result from the simulator that may depend on its poison. Reruns the case with other poisons, and reports an
  // uninitialised read if the result changes.
  void retry_with_other_poisons(CaseResult& result);

  // For a result of instrumented code. Confirms a hang, and runs the case as shipped if that is safe. A case that
  // `has_failed` before is tried several times, since a race may not show in each run. Returns false if the
  // instrumented code ended in an error or discarded the case, so that there is nothing to cross-check.
  bool confirm_on_gpu(CaseResult& result, bool has_failed);

  // Runs the case on the simulator too, if it can, and adds what only the simulator finds. Returns false if the case
  // failed there. A target that keeps state on the GPU runs in a fresh process for that.
  bool cross_check(CaseResult& result, bool traces_operands);

  // Whether the simulator can run a case that ran on the GPU.
  bool can_simulate(const CaseResult& result) const;

  // Whether that many such cases are little enough work for the simulator.
  static bool is_small(const CaseResult& result, std::size_t count);

 private:
  void confirm_hang(CaseResult& result);
  void confirm_as_shipped(CaseResult& result, bool has_failed);
  bool may_have_needed_state(const CaseResult& failed);
  void note_unconfirmed(const Finding& finding);
  bool can_cross_check(CaseResult& result);
  CaseResult simulate(CaseResult& result, bool traces_operands);
  bool passes_in_default_order(const input::Input& input);

  TargetRunner& runner_;
  unsigned unconfirmed_ = 0;  // failures of instrumented code that the shipped code did not repeat
  bool has_told_of_large_cases_ = false;
};

}  // namespace warpdiff::harness
