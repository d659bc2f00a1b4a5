// A built program, and the processes that do its jobs. The tool itself never runs a case, so it outlives any.
#pragma once

#include <functional>

#include "protocol/channel.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace warpdiff::campaign {

using protocol::Event;
using protocol::Job;

class Program {
 public:
  // Throws an Error unless this version of warpdiff built the executable. `name` is what the user calls it.
  Program(fs::path executable, std::string name);

  const fs::path& executable() const { return executable_; }
  const std::string& name() const { return name_; }
  const std::vector<std::string>& targets() const { return targets_; }

  // All of them if `wanted` is empty. Throws an Error that lists them if one is not there.
  std::vector<std::string> select(const std::vector<std::string>& wanted) const;

  // Passes on each event but the last. Returns why the job did not get done, or nothing.
  std::optional<std::string> run(const Job& job, const std::function<void(const Event&)>& receive,
                                 const fs::path& log = {}) const;

 private:
  fs::path executable_;
  std::string name_;
  std::vector<std::string> targets_;
};

class Worker {
 public:
  // Its output is appended to `log`, or goes to standard error if that is empty.
  Worker(const Program& program, const Job& job, const fs::path& log = {});

  int descriptor() const { return ends_.first.descriptor(); }

  // Waits for one. Empty once the process has ended.
  std::optional<Event> receive() const { return ends_.first.receive_event(); }

  void ask_to_stop() const;

  Termination wait() { return child_.wait(); }

  // Waits for a process that ended without a last event.
  std::string describe_end();

 private:
  std::pair<protocol::Channel, protocol::Channel> ends_ = protocol::Channel::make_pair();
  Child child_;
};

}  // namespace warpdiff::campaign
