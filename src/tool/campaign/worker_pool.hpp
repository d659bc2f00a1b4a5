// The worker processes of a campaign. The tool never blocks on any one of them, so that none has to wait for the tool.
#pragma once

#include <map>

#include "tool/campaign/placement.hpp"
#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

class WorkerPool {
 public:
  using Number = std::uint64_t;  // from 1, and never used again

  struct Handlers {
    std::function<void(Number, const Event&)> on_event;

    // Called when the process is gone. `last` is empty if it was killed from outside, and a Failed if it ended in any
    // other way without a last event.
    std::function<void(Number, const std::optional<LastEvent>& last)> on_end;
  };

  // `gpus` are values of CUDA_VISIBLE_DEVICES. With fewer than two, processes see what the tool sees.
  WorkerPool(const CommandContext& context, std::vector<std::string> gpus)
      : context_(context), gpus_(std::move(gpus)) {}

  // An extra process is a short replay that shares another worker's slot, and does not count towards --jobs.
  Number start(const Job& job, const fs::path& log, WorkerSlot slot, Handlers handlers, bool is_extra = false);

  void send(Number number, const protocol::SearchPlan& plan) const { processes_.at(number).worker.send(plan); }
  void send_signal(Number number, int signal) const { processes_.at(number).worker.send_signal(signal); }
  WorkerSlot slot_of(Number number) const { return processes_.at(number).slot; }

  // The process's `on_end` is called, as if it had been killed from outside.
  void kill(Number number);
  void kill_all();

  // The processes that count towards --jobs, oldest first.
  std::vector<Number> counted_workers() const;
  bool is_empty() const { return processes_.empty(); }

  // Waits for events, and calls their handlers. A signal ends the wait early.
  void handle_events(int most_milliseconds);

 private:
  struct Process {
    Process(const Program& program, const Job& job, fs::path its_log, const std::string& gpu)
        : worker(program, job, its_log, gpu), log(std::move(its_log)) {}

    Worker worker;
    fs::path log;
    WorkerSlot slot;
    bool is_extra = false;
    Handlers handlers;
  };

  void receive(Number number);
  void end(Number number, const std::optional<LastEvent>& last);

  const CommandContext& context_;
  std::vector<std::string> gpus_;
  std::map<Number, Process> processes_;
  Number last_number_ = 0;
};

// Asks the driver in another process, since the tool must not hold CUDA across a fork.
std::vector<std::string> find_gpus();

}  // namespace warpdiff::tool
