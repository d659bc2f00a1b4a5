// The processes of a campaign. The supervisor never waits for any one of them, so that none waits for it.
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

    // The process is gone by then. One that said nothing ends with an `error`, or with no event if it was killed from
    // outside.
    std::function<void(Number, const std::optional<Event>& last)> on_end;
  };

  // `gpus` are values of CUDA_VISIBLE_DEVICES. With fewer than two, processes see what the tool sees.
  WorkerPool(const CommandContext& command, std::vector<std::string> gpus)
      : command_(command), gpus_(std::move(gpus)) {}

  // A guest runs one case beside the worker that has the seat.
  Number start(const Job& job, const fs::path& log, WorkerSlot seat, Handlers handlers, bool is_guest = false);

  void send(Number number, const Job& job) const { members_.at(number).worker.send(job); }
  void send_signal(Number number, int signal) const { members_.at(number).worker.send_signal(signal); }
  WorkerSlot seat_of(Number number) const { return members_.at(number).seat; }

  // Its `on_end` follows, as if it were killed from outside.
  void kill(Number number);
  void kill_all();

  // Oldest first.
  std::vector<Number> seated() const;
  bool is_empty() const { return members_.empty(); }

  // Returns early for a signal.
  void handle_events(int most_milliseconds);

 private:
  struct Member {
    Member(const Program& program, const Job& job, fs::path its_log, const std::string& gpu)
        : worker(program, job, its_log, gpu), log(std::move(its_log)) {}

    Worker worker;
    fs::path log;
    WorkerSlot seat;
    bool is_guest = false;
    Handlers handlers;
  };

  void receive(Number number);
  void end(Number number, const std::optional<Event>& last);

  const CommandContext& command_;
  std::vector<std::string> gpus_;
  std::map<Number, Member> members_;
  Number last_number_ = 0;
};

// Asks the driver in another process, since the tool must not hold CUDA across a fork.
std::vector<std::string> find_gpus();

}  // namespace warpdiff::tool
