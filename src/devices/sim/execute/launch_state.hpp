#pragma once

#include "devices/sim/observer.hpp"

namespace warpdiff::sim {

// What all threads of the running launch share.
struct LaunchState {
  const Program& program;
  GlobalMemory& memory;
  const Observers& observers;
  Limits limits;
  std::vector<Observer*> data_observers;

  std::uint64_t number = 0;  // of this kernel's launches, from 1
  std::uint32_t max_iterations = 0;
  Launch launch;
  devices::CaseState* case_state = nullptr;
  std::uint8_t poison = 0;
  std::uint64_t schedule = 0;
  Bytes parameters;
  std::vector<std::uint64_t> edge_counts;
  bool stopped = false;
  Address grid_workspace = 0;  // of a cooperative launch
  std::uint64_t time = 0;      // what the clocks show: it moves only when they are read or a thread sleeps
  unsigned heap_allocations = 0;

  // Changes of memory that others can see, and exits. Threads that poll while this stands still are waiting.
  std::uint64_t changes = 0;
  bool polled_for_long = false;  // a loop may be waiting although `changes` moves

  std::int64_t steps_left = 0;  // of the case's

  void take_steps(unsigned count) {
    if ((steps_left -= count) < 0) [[unlikely]]
      refuse_more_steps();
  }
  [[noreturn]] void refuse_more_steps() const;

  template <class Event, class... Args>
  void announce(Event event, Args&&... args) const {
    sim::announce(observers, event, args...);
  }
};

}  // namespace warpdiff::sim
