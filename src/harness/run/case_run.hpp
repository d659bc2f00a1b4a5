#pragma once

#include <csetjmp>
#include <memory>

#include "cuda/session/session.hpp"
#include "harness/run/fiber.hpp"
#include "harness/target/targets.hpp"
#include "input/values/source.hpp"
#include "results/findings/host_stack.hpp"
#include "results/protocol/messages.hpp"

namespace warpdiff::harness {

using protocol::Verdict;

// Thrown through the target to end its case. What ended it is in the outcome already.
struct CaseEnded {};

class CaseRun;

// Decides which case runs when one has parked or ended. It is asked on that case's own fiber.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  // One that is parked or has just been started, which may be the same; or null, to return from `CaseRun::resume`.
  virtual CaseRun* after(CaseRun& run, bool has_ended) noexcept = 0;
};

// Runs one case after another on one device, each on a fiber, so that it can wait for a batch.
class CaseRun {
 public:
  CaseRun(std::unique_ptr<devices::Device> device, const Suppressions& suppressions);

  // The one that this thread is running, or null.
  static CaseRun* current() { return current_; }

  void start(const Target& target, input::Source& source);

  // Runs this case, and then those that the scheduler names.
  void resume(Scheduler& scheduler);

  // For one that is about to run.
  void prefetch() const;

  // From within the case.
  static void park() { current_->hand_over(/*has_ended=*/false); }
  [[noreturn]] void abandon();
  void report_crash(std::string_view cause, std::string_view detail, const HostStack& stack = {});
  void note_throw(const void* thrower) { thrown_from_.capture(thrower); }

  // From a signal's handler: ends the case with a host-crash. Returns only if the target's code is not running.
  void escape_from(int signal);

  bool is_suppressed(const Finding& finding) const { return suppressions_.covers(finding, target_->name); }

  cuda_api::Session& session() { return session_; }
  input::Recorder& recorder() { return recorder_; }
  devices::CaseState& state() { return device_->state(); }
  const Outcome& outcome() const { return device_->state().outcome; }
  const input::Input& record() const { return recorder_.record(); }

  // Also of a case that has not ended.
  Verdict verdict() const;

 private:
  [[noreturn]] void run_cases();
  void enter();
  void leave();
  void hand_over(bool has_ended);
  void run_case();
  void end_case(bool ran_to_end);

  __attribute__((tls_model("initial-exec"))) static thread_local constinit inline CaseRun* current_ = nullptr;
  static inline Scheduler* scheduler_ = nullptr;
  static inline CaseRun* abandoned_ = nullptr;

  const Suppressions& suppressions_;
  std::unique_ptr<devices::Device> device_;
  cuda_api::Session session_;
  input::Recorder recorder_;
  Fiber fiber_;
  const Target* target_ = nullptr;
  input::Source* source_ = nullptr;
  bool can_escape_ = false;
  int escaped_signal_ = 0;
  sigjmp_buf escape_{};
  HostStack thrown_from_;  // a handler runs only once the stack is unwound
};

// A host-crash. `cause` identifies it.
Finding host_crash(std::string_view cause, std::string_view detail, const HostStack& stack = {});

}  // namespace warpdiff::harness
