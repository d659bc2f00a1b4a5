// A built program, and the worker processes that do its jobs. The tool itself never runs a case, so no case can kill
// it.
#pragma once

#include <functional>

#include "results/protocol/channel.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "tool/workspace/pinned_executable.hpp"

namespace warpdiff::tool {

using protocol::Event;
using protocol::Job;
using protocol::LastEvent;

// A process that is killed from outside is replaced, at most this many times in a row.
inline constexpr unsigned kMostKills = 100;

class Program {
 public:
  // Throws an Error unless this version of warpdiff built the executable. `name` is what the user calls it.
  Program(const fs::path& executable, std::string name);

  const PinnedExecutable& executable() const { return executable_; }
  const std::string& name() const { return name_; }
  const std::vector<std::string>& targets() const { return targets_; }

  // The `wanted` targets, or all if it is empty. Throws an Error that lists the targets if a wanted one is missing.
  std::vector<std::string> select(const std::vector<std::string>& wanted) const;

  // Runs the job in a new worker, and passes on each event except Done and Failed. Returns why the job failed, if it
  // did.
  std::optional<std::string> run(const Job& job, const std::function<void(const Event&)>& receive,
                                 const fs::path& log = {}) const;

  // Runs a job whose answer is one event. The job must change nothing, since it is run again if its process is killed
  // from outside. Throws an Error if the job fails.
  template <class Answer>
  Answer ask(const Job& job, const fs::path& log = {}) const {
    for (Event& event : collect_events(job, log)) {
      if (auto* answer = std::get_if<Answer>(&event)) return std::move(*answer);
    }
    throw Error("the program's process ended without an answer");
  }

 private:
  std::vector<Event> collect_events(const Job& job, const fs::path& log) const;

  PinnedExecutable executable_;
  std::string name_;
  std::vector<std::string> targets_;
};

class Worker {
 public:
  // The worker's output is appended to `log`, or goes to standard error if that is empty. If `gpu` is set, the worker
  // sees only that GPU.
  Worker(const Program& program, const Job& job, const fs::path& log = {}, const std::string& gpu = {});

  int descriptor() const { return ends_.first.descriptor(); }

  // Waits for an event. Empty once the process has ended.
  std::optional<Event> receive() const;

  void send(const protocol::SearchPlan& plan) const { ends_.first.send(plan); }
  void send(const protocol::TrialJob& job) const { ends_.first.send(Job(job)); }
  void send_signal(int signal) const { child_.send_signal(signal); }

  Termination wait();

  // Waits for a process that ended without a last event.
  std::string describe_end();

 private:
  std::pair<protocol::Channel, protocol::Channel> ends_ = protocol::Channel::make_pair();
  Child child_;
  std::optional<Termination> end_;
};

}  // namespace warpdiff::tool
