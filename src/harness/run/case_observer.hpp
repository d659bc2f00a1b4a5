#pragma once

#include "cuda/session/command_observer.hpp"
#include "harness/target/compare.hpp"

namespace warpdiff::harness {

// Is told of a case's commands, and of its comparisons too. Triage and export record a case with one.
class CaseObserver : public cuda_api::CommandObserver {
 public:
  // `difference` is null if the elements agree.
  virtual void on_comparison(const Comparison& comparison, const Criterion& criterion,
                             const Difference* difference) = 0;
};

}  // namespace warpdiff::harness
