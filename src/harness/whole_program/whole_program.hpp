// An ordinary program, one with a main of its own, as one long case on the simulator.
#pragma once

#include <mutex>

#include "cuda/session/session.hpp"
#include "devices/sim/simulator.hpp"
#include "results/protocol/channel.hpp"

namespace warpdiff::harness {

class WholeProgram : public cuda_api::SharedSession {
 public:
  // `channel` leads to the supervisor.
  WholeProgram(protocol::Channel channel, protocol::Settings settings);

  cuda_api::Session& acquire() override;
  void release() override;

  // When the program's own exit handlers and destructors have run. Later calls are still served.
  void end();

 private:
  cuda_api::Session::ThreadState& thread_state();
  void send(const protocol::Event& event) const;
  void after_report(const Finding& finding);
  void send_news();
  void refuse_launch();
  [[noreturn]] void abandon() const;

  protocol::Channel channel_;
  protocol::Settings settings_;
  devices::EdgesByKernel edges_;
  sim::Simulator simulator_;
  cuda_api::Session session_;

  std::mutex mutex_;
  std::deque<cuda_api::Session::ThreadState> thread_states_;
  unsigned callers_float_modes_ = 0;

  std::size_t findings_sent_ = 0;
  bool has_failed_ = false;  // by a finding or an error that has been sent
  bool has_sent_error_ = false;
  protocol::Statistics statistics_sent_;
};

}  // namespace warpdiff::harness
