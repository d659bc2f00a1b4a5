#include "tool/campaign/worker_pool.hpp"

#include <poll.h>

#include <csignal>
#include <fstream>

#include "support/cuda_driver.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

std::string last_line(const fs::path& log) {
  std::ifstream stream(log);
  std::string last;
  for (std::string line; std::getline(stream, line);) last = line;
  return printable(last);
}

bool is_last(Event::Type type) {
  using Type = Event::Type;
  return type == Type::suspects || type == Type::doubt || type == Type::out_of_memory || type == Type::died ||
         type == Type::error || type == Type::done;
}

int count_gpus() {
  const auto start = reinterpret_cast<int (*)(unsigned)>(find_in_cuda_driver("cuInit"));
  const auto get_count = reinterpret_cast<int (*)(int*)>(find_in_cuda_driver("cuDeviceGetCount"));
  int count = 0;
  return start != nullptr && get_count != nullptr && start(0) == 0 && get_count(&count) == 0 ? std::min(count, 255) : 0;
}

}  // namespace

WorkerPool::Number WorkerPool::start(const Job& job, const fs::path& log, WorkerSlot seat, Handlers handlers,
                                     bool is_guest) {
  const std::string gpu = gpus_.size() > 1 ? gpus_.at(seat.gpu) : "";
  Member& member = members_.try_emplace(++last_number_, command_.program(), job, log, gpu).first->second;
  member.seat = seat;
  member.is_guest = is_guest;
  member.handlers = std::move(handlers);
  return last_number_;
}

void WorkerPool::kill(Number number) { end(number, std::nullopt); }

void WorkerPool::kill_all() {
  while (!members_.empty()) kill(members_.begin()->first);
}

std::vector<WorkerPool::Number> WorkerPool::seated() const {
  std::vector<Number> numbers;
  for (const auto& [number, member] : members_) {
    if (!member.is_guest) numbers.push_back(number);
  }
  return numbers;
}

void WorkerPool::handle_events(int most_milliseconds) {
  std::vector<pollfd> waits;
  std::vector<Number> numbers;
  for (const auto& [number, member] : members_) {
    waits.push_back({member.worker.descriptor(), POLLIN, 0});
    numbers.push_back(number);
  }
  if (poll(waits.data(), waits.size(), most_milliseconds) <= 0) return;
  for (std::size_t index = 0; index < waits.size(); ++index) {
    if (waits[index].revents != 0 && members_.contains(numbers[index])) receive(numbers[index]);
  }
}

void WorkerPool::receive(Number number) {
  Member& member = members_.at(number);
  std::optional<Event> event = member.worker.receive();
  if (event && !is_last(event->type)) return member.handlers.on_event(number, *event);
  if (!event && !member.worker.wait().came_from_outside()) {
    event = {Event::Type::error, fmt::format("{}; its output, in {}, ends: {}", member.worker.describe_end(),
                                             member.log.string(), last_line(member.log))};
  }
  end(number, event);
}

void WorkerPool::end(Number number, const std::optional<Event>& last) {
  const Handlers handlers = std::move(members_.at(number).handlers);
  members_.erase(number);
  handlers.on_end(number, last);
}

std::vector<std::string> find_gpus() {
  Termination end{.signal = SIGKILL};
  for (unsigned kills = 0; end.came_from_outside() && kills < kMostKills; ++kills) end = Child(count_gpus).wait();
  return name_gpus(environment("CUDA_VISIBLE_DEVICES"), end.exit_status);
}

}  // namespace warpdiff::tool
