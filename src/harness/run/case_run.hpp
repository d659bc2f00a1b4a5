#pragma once

#include <csetjmp>
#include <memory>

#include "cuda/session/session.hpp"
#include "harness/run/case_observer.hpp"
#include "harness/run/fiber.hpp"
#include "harness/run/host_coverage.hpp"
#include "harness/target/targets.hpp"
#include "harness/target/tensor_download.hpp"
#include "input/values/source.hpp"
#include "results/findings/host_stack.hpp"
#include "results/protocol/messages.hpp"

namespace warpdiff::harness {

// Thrown through the target to end its case. The reason is in the case's result already.
struct CaseEnded {};

class CaseRun;

// Decides which case runs next. A case is parked while it waits for its batch's work on the GPU.
class Scheduler {
 public:
  // The filter serves the cases that have RunOptions::omits_known_coverage.
  explicit Scheduler(HostCoverageFilter& host_filter) : host_filter_(host_filter) {}
  virtual ~Scheduler() = default;

  // Called on the fiber of a case that has parked or ended. Returns a case that is parked or has just been started,
  // which may be the same one; or null, to return from `run_from`.
  virtual CaseRun* after(CaseRun& run, bool has_ended) noexcept = 0;

  // Runs the batch of a case that is alone, and waits for it, for a thread that has no fiber to park.
  virtual void run_batch_now() = 0;

 protected:
  // Runs that case, and then those that `after` names.
  void run_from(CaseRun& first);

 private:
  friend class CaseRun;

  HostCoverageFilter& host_filter_;
  Fiber caller_;                  // the stack that `run_from` was called on
  CaseRun* abandoned_ = nullptr;  // a case that has just given up its fiber, and so could not call `after`
};

// Runs one case after another on one device. Each runs on a fiber, so that it can be parked.
class CaseRun {
 public:
  // `observer` may be null. `slot` is its position among the CaseRuns that run side by side.
  CaseRun(std::unique_ptr<devices::Device> device, const Settings& settings, CaseObserver* observer, std::size_t slot);

  // The one that this thread is running, or null. The target API and signal handlers have no other way to find it.
  static CaseRun* const& current() { return current_; }

  // Prepares a case, which runs when the scheduler names it.
  void start(const Target& target, input::Source& source, Scheduler& scheduler);

  // For a parked case. Call them three cases, two cases and one case before it goes on.
  void prefetch_self() const;
  void prefetch_parts() const;
  void prefetch_contents() const;

  // These three are called from within the case, on any of its threads. Only `abandon` takes the session itself.
  static void park();
  [[noreturn]] void abandon();  // ends the case without unwinding its stack
  void report_crash(std::string_view cause, std::string_view detail, const HostStack& stack = {});

  void note_throw(const std::type_info& type, const void* thrower);
  bool is_ending() const { return is_ending_; }  // a CaseEnded has been thrown

  // For a signal handler: ends the case with a host-crash. Returns only if the target's code is not running.
  void escape_from(int signal);

  bool is_suppressed(const Finding& finding) const { return settings_.suppressions.covers(finding, target_->name); }

  const Target& target() const { return *target_; }
  const Settings& settings() const { return settings_; }
  CaseObserver* observer() const { return observer_; }
  cuda_api::Session& session() { return session_; }
  input::Recorder& recorder() { return recorder_; }
  TensorDownloads& tensor_downloads() { return tensor_downloads_; }
  devices::CaseState& state() { return device_->state(); }

  // The result so far, without its input, and the input. The next case overwrites both.
  const CaseResult& result() const { return device_->state().result; }
  const input::Input& record() const { return recorder_.record(); }

  // A copy of the result, with its input. It also works for a case that has not ended.
  CaseResult snapshot() const;
  input::Input input_so_far() const;  // that input alone

 private:
  friend class Scheduler;

  [[noreturn]] void run_cases();
  void enter();
  void leave();
  void yield(bool has_ended);
  void run_case();
  void end_case(bool ran_to_end);

  __attribute__((tls_model("initial-exec"))) static thread_local constinit inline CaseRun* current_ = nullptr;

  const Settings& settings_;
  CaseObserver* observer_;
  Scheduler* scheduler_ = nullptr;
  std::unique_ptr<devices::Device> device_;
  cuda_api::Session session_;
  input::Recorder recorder_;
  TensorDownloads tensor_downloads_;
  Fiber fiber_;
  const Target* target_ = nullptr;
  input::Source* source_ = nullptr;
  bool can_escape_ = false;  // the target's code is running, so `escape_` is set
  bool is_ending_ = false;
  int escaped_signal_ = 0;
  sigjmp_buf escape_{};
  HostStack thrown_from_;  // taken at the throw, since the stack is unwound by the time a handler runs
};

// The type of the exception that is being handled.
std::string current_exception_type();

// A finding of the kind host-crash. `cause` identifies it.
Finding host_crash(std::string_view cause, std::string_view detail, const HostStack& stack = {});

}  // namespace warpdiff::harness
