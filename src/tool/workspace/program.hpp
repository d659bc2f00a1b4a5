// A built program, and the processes that do its jobs. The tool itself never runs a case, so it outlives any.
#pragma once

#include <functional>

#include "results/protocol/channel.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace warpdiff::tool {

using protocol::Event;
using protocol::Job;

// A process that is killed from outside is replaced, but not more often in a row than this.
inline constexpr unsigned kMostKills = 100;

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

  // For a job that changes nothing, which is therefore done again if its process is killed from outside. Throws an
  // Error if it does not get done.
  std::vector<Event> ask(const Job& job, const fs::path& log = {}) const;

 private:
  fs::path executable_;
  std::string name_;
  std::vector<std::string> targets_;
};

class Worker {
 public:
  // Its output is appended to `log`, or goes to standard error if that is empty. A `gpu` is the only one that it sees.
  Worker(const Program& program, const Job& job, const fs::path& log = {}, const std::string& gpu = {});

  int descriptor() const { return ends_.first.descriptor(); }

  // Waits for one. Empty once the process has ended.
  std::optional<Event> receive() const;

  void send(const Job& job) const { ends_.first.send(job); }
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
