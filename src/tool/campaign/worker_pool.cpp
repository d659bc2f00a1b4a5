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

int count_gpus() {
  const auto start = reinterpret_cast<int (*)(unsigned)>(find_in_cuda_driver("cuInit"));
  const auto get_count = reinterpret_cast<int (*)(int*)>(find_in_cuda_driver("cuDeviceGetCount"));
  int count = 0;
  return start != nullptr && get_count != nullptr && start(0) == 0 && get_count(&count) == 0 ? std::min(count, 255) : 0;
}

}  // namespace

WorkerPool::Number WorkerPool::start(const Job& job, const fs::path& log, WorkerSlot slot, Handlers handlers,
                                     bool is_extra) {
  const std::string gpu = gpus_.size() > 1 ? gpus_.at(slot.gpu) : "";
  Process& process = processes_.try_emplace(++last_number_, context_.program(), job, log, gpu).first->second;
  process.slot = slot;
  process.is_extra = is_extra;
  process.handlers = std::move(handlers);
  return last_number_;
}

void WorkerPool::kill(Number number) { end(number, std::nullopt); }

void WorkerPool::kill_all() {
  while (!processes_.empty()) kill(processes_.begin()->first);
}

std::vector<WorkerPool::Number> WorkerPool::counted_workers() const {
  std::vector<Number> numbers;
  for (const auto& [number, process] : processes_) {
    if (!process.is_extra) numbers.push_back(number);
  }
  return numbers;
}

void WorkerPool::handle_events(int most_milliseconds) {
  std::vector<pollfd> waits;
  std::vector<Number> numbers;
  for (const auto& [number, process] : processes_) {
    waits.push_back({.fd = process.worker.descriptor(), .events = POLLIN});
    numbers.push_back(number);
  }
  if (poll(waits.data(), waits.size(), most_milliseconds) <= 0) return;
  for (std::size_t index = 0; index < waits.size(); ++index) {
    if (waits[index].revents != 0 && processes_.contains(numbers[index])) receive(numbers[index]);
  }
}

void WorkerPool::receive(Number number) {
  Process& process = processes_.at(number);
  if (const std::optional<Event> event = process.worker.receive()) {
    if (const auto* last = std::get_if<LastEvent>(&*event)) return end(number, *last);
    return process.handlers.on_event(number, *event);
  }
  if (process.worker.wait().came_from_outside()) return end(number, std::nullopt);
  end(number, protocol::Failed{fmt::format("{}; its output, in {}, ends: {}", process.worker.describe_end(),
                                           process.log.string(), last_line(process.log))});
}

void WorkerPool::end(Number number, const std::optional<LastEvent>& last) {
  const Handlers handlers = std::move(processes_.at(number).handlers);
  processes_.erase(number);
  handlers.on_end(number, last);
}

std::vector<std::string> find_gpus() {
  Termination end{.signal = SIGKILL};
  for (unsigned kills = 0; end.came_from_outside() && kills < kMostKills; ++kills) end = Child(count_gpus).wait();
  return name_gpus(environment("CUDA_VISIBLE_DEVICES"), end.exit_status);
}

}  // namespace warpdiff::tool
