// Runs inputs, each in a process that has run no other. A target that keeps state needs that, since what earlier cases
// left behind may hide a bug or cause one, and since its static variables hold pointers to one device's memory.
#pragma once

#include "devices/case_state.hpp"
#include "devices/kernel_edges.hpp"
#include "results/case_result.hpp"
#include "results/protocol/channel.hpp"
#include "results/protocol/jobs.hpp"
#include "support/process.hpp"

namespace warpdiff::harness {

// The argument after protocol::kWorkerFlag that makes a program a *fork server*: a process that runs no case itself,
// and forks for each job that it is sent. It answers with the job's events, and then with a Done.
inline constexpr std::string_view kForkServerFlag = "--fork-server";

// The running program, even if its file has been built again since.
inline constexpr const char* kThisProgram = "/proc/self/exe";

class FreshProcesses {
 public:
  using Mode = protocol::RunOnceJob::Mode;

  // `program` is an executable that has the targets, or empty if there is none.
  FreshProcesses(Settings settings, std::string program)
      : settings_(std::move(settings)), program_(std::move(program)) {}

  // Forks this process, which must have run no case, to be the first fork server. That is for a program that is slow to
  // start. `serve` is the server's body.
  static void fork_first_server(const std::function<void()>& serve);

  bool is_available() const { return !program_.empty(); }

  // Starts the fork server without waiting for it, so that it is ready by the first `run`.
  void prepare();

  // From now on, adds the edges that the kernels of fresh processes take.
  void count_edges_in(devices::EdgesByKernel& edges) { edges_ = &edges; }

  // The result is that of the input's first call that fails, or else of its last. It has an error if no process could
  // run the input.
  CaseResult run(const std::string& target, const input::Seed& seed, Mode mode,
                 const devices::RunOptions& options = {});

 private:
  struct Server {
    Server(const std::function<void()>& serve, std::pair<protocol::Channel, protocol::Channel> ends);

    protocol::Channel channel;
    Child process;
  };

  static std::unique_ptr<Server>& first_server();
  std::unique_ptr<Server> start_server() const;
  std::optional<CaseResult> try_to_run(const protocol::RunOnceJob& job);

  Settings settings_;
  std::string program_;
  devices::EdgesByKernel* edges_ = nullptr;
  bool has_hidden_overlap_ = false;
  std::unique_ptr<Server> server_;
};

}  // namespace warpdiff::harness
