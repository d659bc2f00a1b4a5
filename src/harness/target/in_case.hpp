// How each untyped call of the target API enters the case that is running, and ends it.
#pragma once

#include "harness/run/case_run.hpp"
#include "harness/target/compare.hpp"
#include "harness/target/mismatch.hpp"

namespace warpdiff::harness {

// Unwinds the target. Work that may use the target's variables is finished first.
[[noreturn]] inline void end_case() {
  const cuda_api::SessionLock lock;
  CaseRun& run = *CaseRun::current();
  try {
    run.session().streams().finish_before_unwinding();
  } catch (const Error& failure) {
    run.state().result.give_up(failure.what());
  }
  throw CaseEnded{};
}

// Runs `body` on the current case, and ends the case if it has stopped, before or during that. An Error stops the case
// and is not passed on, since the target might catch it and carry on.
template <class Body>
void in_case(Body body) {
  CaseRun* run = CaseRun::current();
  if (run == nullptr) cuda_api::fail_outside_case("the target API");
  const cuda_api::SessionLock lock;
  try {
    if (!run->result().stopped) body(*run);
  } catch (const Error& failure) {
    run->state().result.give_up(failure.what());
  }
  if (run->result().stopped) end_case();
}

// `differ` returns a Difference, which is reported as a mismatch, or nothing.
template <class Differ>
void expect_no_difference(const ComparisonName& name, Differ differ) {
  in_case([&](CaseRun& run) {
    const std::optional<Difference> difference = differ(run);
    if (difference && !report_mismatch(run, name, *difference)) end_case();
    run.recorder().pass_comparison();
  });
}

}  // namespace warpdiff::harness
