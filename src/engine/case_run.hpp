#pragma once

#include <memory>

#include "engine/fiber.hpp"
#include "engine/targets.hpp"
#include "input/source.hpp"
#include "protocol/messages.hpp"
#include "runtime/session.hpp"

namespace warpdiff::engine {

using protocol::Verdict;

// Thrown through the target to end its case. What ended it is in the outcome already.
struct CaseEnded {};

// Runs one case after another on one device, each on a fiber, so that it can wait for a batch.
class CaseRun {
 public:
  CaseRun(std::unique_ptr<runtime::Device> device, const Suppressions& suppressions);

  // The one that this thread is running, or null.
  static CaseRun* current() { return current_; }

  void start(const Target& target, input::Source& source);

  // Returns whether the case has ended.
  bool resume();

  // From within the case.
  static void park() { current_->fiber_.suspend(); }
  [[noreturn]] void abandon();
  void report_crash(std::string_view cause, std::string_view detail);
  bool is_suppressed(const Finding& finding) const { return suppressions_.covers(finding, target_->name); }

  runtime::Session& session() { return session_; }
  input::Recorder& recorder() { return recorder_; }
  runtime::CaseState& state() { return device_->state(); }
  const runtime::Outcome& outcome() const { return device_->state().outcome; }
  const input::Input& record() const { return recorder_.record(); }

  // Also of a case that has not ended.
  Verdict verdict() const;

 private:
  void run_case();
  void end_case(bool ran_to_end);

  static thread_local inline CaseRun* current_ = nullptr;

  const Suppressions& suppressions_;
  std::unique_ptr<runtime::Device> device_;
  runtime::Session session_;
  input::Recorder recorder_;
  Fiber fiber_;
  const Target* target_ = nullptr;
  input::Source* source_ = nullptr;
};

// A host-crash. `cause` identifies it.
Finding host_crash(std::string_view cause, std::string_view detail);

}  // namespace warpdiff::engine
