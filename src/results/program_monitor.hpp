// Watches an ordinary program from another process, so that the report and the exit status hold however it ends. That
// process is the tool, or else the program's own first one.
#pragma once

#include "results/protocol/channel.hpp"
#include "results/report/results.hpp"

namespace warpdiff {

class ProgramMonitor {
 public:
  ProgramMonitor(protocol::Settings settings, report::Results& results);

  // In the program's process, after the fork. A Job with the settings arrives there.
  Descriptor take_program_end();

  // In this process, after the fork. Prints findings as they come, and the summary once the program has ended.
  void watch(Child& program);

 private:
  void receive(const protocol::Event& event);
  void add_finding(const Finding& finding);
  void add_error(const std::string& text);

  protocol::Settings settings_;
  report::Results& results_;
  report::TargetResult& result_;
  std::pair<protocol::Channel, protocol::Channel> ends_ = protocol::Channel::make_pair();
};

}  // namespace warpdiff
