#include "harness/run/fresh_processes.hpp"

#include <fcntl.h>

#include "harness/run/case_details.hpp"
#include "harness/run/front_end.hpp"
#include "harness/run/loaded_code.hpp"
#include "support/error.hpp"

namespace warpdiff::harness {
namespace {

void add_edges(const protocol::EdgeReport& report, devices::EdgesByKernel& edges) {
  const std::vector<const ptx::Kernel*> kernels = find_kernels(report.kernels);
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    if (kernels[index] == nullptr) continue;
    std::vector<Hit> hits;
    for (const std::uint32_t slot : report.kernels[index].slots) hits.push_back({.slot = slot, .count = 1});
    devices::KernelEdges& own = edges[kernels[index]];
    own.begin_launch();
    own.end_launch(hits);
  }
}

}  // namespace

FreshProcesses::Server::Server(const std::function<void()>& serve, std::pair<protocol::Channel, protocol::Channel> ends)
    : channel(std::move(ends.first)), process([&]() -> int {
        dup2(ends.second.descriptor(), protocol::kChannelDescriptor);
        fcntl(protocol::kChannelDescriptor, F_SETFD, 0);
        setpgid(0, 0);  // Ctrl-C is for its parent, which may still want the case's result
        serve();
        return kExitError;
      }) {}

void FreshProcesses::prepare() {
  if (is_available() && !server_) server_ = start_server();
}

std::unique_ptr<FreshProcesses::Server>& FreshProcesses::first_server() {
  static auto& server = *new std::unique_ptr<Server>;
  return server;
}

void FreshProcesses::fork_first_server(const std::function<void()>& serve) {
  first_server() = std::make_unique<Server>(serve, protocol::Channel::make_pair());
}

std::unique_ptr<FreshProcesses::Server> FreshProcesses::start_server() const {
  if (first_server()) return std::move(first_server());
  std::vector<std::string> command = front_end != nullptr ? front_end->command : std::vector{program_};
  command.emplace_back(protocol::kWorkerFlag);
  command.emplace_back(kForkServerFlag);
  return std::make_unique<Server>([&] { exec(command); }, protocol::Channel::make_pair());
}

CaseResult FreshProcesses::run(const std::string& target, const input::Seed& seed, Mode mode,
                               const devices::RunOptions& options) {
  constexpr int kMostTries = 3;  // a process may be killed from outside
  if (!is_available()) return {.error = "it keeps state, and this program cannot start a fresh copy of itself"};
  protocol::RunOnceJob job{.settings = settings_,
                           .target = target,
                           .seed = seed.packed(),
                           .mode = mode,
                           .reports_edges = edges_ != nullptr && mode != Mode::shipped,
                           .expects_overlap = has_hidden_overlap_,
                           .max_iterations = options.max_iterations,
                           .traces_operands = options.traces_operands,
                           .spares_shared_pages = options.spares_shared_pages,
                           .most_huge_work = options.most_huge_work,
                           .is_probe = options.is_probe};
  job.settings.device = mode == Mode::simulator ? DeviceChoice::sim : DeviceChoice::gpu;
  job.settings.as_shipped = mode == Mode::shipped;
  // An oracle that runs before the launch may take far too long at the largest sizes.
  constexpr double kMostSecondsOfProbe = 10;
  double& timeout = job.settings.timeout_seconds;
  if (options.is_probe && (timeout <= 0 || timeout > kMostSecondsOfProbe)) timeout = kMostSecondsOfProbe;
  for (int tries = 0; tries < kMostTries; ++tries) {
    if (std::optional<CaseResult> result = try_to_run(job)) return std::move(*result);
  }
  return {.error = "it keeps state, and a fresh process for it ended without a result"};
}

std::optional<CaseResult> FreshProcesses::try_to_run(const protocol::RunOnceJob& job) {
  prepare();
  server_->channel.send(job);
  std::optional<protocol::CaseDetails> details;
  std::optional<CaseResult> result;
  while (std::optional<protocol::Event> event = server_->channel.receive<protocol::Event>()) {
    if (const auto* report = std::get_if<protocol::EdgeReport>(&*event)) add_edges(*report, *edges_);
    if (auto* sent = std::get_if<protocol::CaseDetails>(&*event)) details = std::move(*sent);
    if (auto* finished = std::get_if<protocol::CaseFinished>(&*event)) {
      result = std::move(finished->result);
      result->is_fatal = false;  // for this process
      add_details(std::move(details.value()), *result);
      has_hidden_overlap_ |= result->has_hidden_overlap;
    }
    if (const auto* failed = protocol::get_if_last<protocol::Failed>(*event)) result = CaseResult{.error = failed->why};
    if (protocol::get_if_last<protocol::Done>(*event) != nullptr) return result;
  }
  server_.reset();
  return result;
}

}  // namespace warpdiff::harness
