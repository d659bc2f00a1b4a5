#pragma once

#include <set>
#include <unordered_map>

#include "devices/sim/execute/schedule.hpp"
#include "devices/sim/observer.hpp"

namespace warpdiff::sim {

// The registers that setmaxnreg has moved in one block, counted for one thread of each warp.
struct RegisterPool {
  std::uint64_t launch = 0;
  std::uint64_t block = 0;
  int free = 0;
  std::array<int, devices::kMaxBlockThreads / kWarpSize> taken{};  // by warp; negative if it has given some up
};

// The block that is in a slot. Its shared memory stays until all blocks of its cluster have exited.
struct ResidentBlock {
  std::uint64_t index = 0;
  std::uint8_t* shared = nullptr;
  std::span<Warp* const> warps;
  std::set<const std::uint8_t*> mbarriers;  // those that are initialised
};

// The versions of `resolve_together`, for addresses in registers of 64 and of 32 bits. See memory_access.hpp.
using Resolvers = std::array<bool (*)(Accesses&, LaneMask), 2>;
Resolvers resolvers_for(bool has_fast_paths);

class Sample;

// What all threads of the running launch share.
struct LaunchState {
  const DecodedKernel& kernel;
  GlobalMemory& memory;
  const Observers& observers;
  Limits limits;
  bool has_fast_paths = true;  // as in Options
  Resolvers resolvers = resolvers_for(has_fast_paths);
  std::vector<Observer*> data_observers;
  std::vector<Observer*> thread_observers;
  // See Observer::on_joint_collective. They last as long as the kernel, since the checks keep pointers to ops.
  std::unordered_map<const Op*, Op> joint_ops;

  std::uint64_t number = 0;  // counts this kernel's launches, from 1
  std::uint32_t max_iterations = 0;
  Launch launch;
  // In blocks. The blocks of a cluster have consecutive slots, from a multiple of this, in the order of their ranks.
  unsigned cluster_size = 1;
  std::vector<ResidentBlock> blocks;  // by slot
  devices::CaseState* case_state = nullptr;
  std::uint8_t poison = 0;
  Schedule schedule;
  bool interleaves_blocks = false;  // for now, a block may pause to give another its turn
  Bytes parameters;
  std::vector<std::uint64_t> edge_counts;
  bool stopped = false;
  bool announces_all_steps = false;  // observers need some ops of every warp, even if it is not watched
  Sample* sample = nullptr;          // while the ops of a huge case's launch are followed
  // For each op, by a hash: the index of the global object that it touched last. It may be out of date.
  std::array<std::uint32_t, 64> likely_objects{};
  ShapeCache shapes;
  Address grid_workspace = 0;        // of a cooperative launch
  std::uint64_t time = 0;            // what the clocks show; WarpTimer and WaitProbe advance it
  std::uint64_t round_began_at = 0;  // the time when the scheduler last gave the running blocks a turn
  unsigned heap_allocations = 0;
  std::vector<RegisterPool> register_pools;  // by block slot

  // Counts what other threads can notice: changes to shared or global memory, and exits. A thread that polls while this
  // count stays the same is waiting.
  std::uint64_t changes = 0;
  bool polled_for_long = false;  // a loop has polled so often that it may be waiting, although `changes` grows
  std::uint64_t waits = 0;       // counts the readings of a clock, and the tests of an mbarrier

  std::int64_t steps_left = 0;  // for the whole case

  // Whether a block may touch the shared memory of another.
  bool has_distributed_memory() const { return cluster_size > 1 && kernel.uses_cluster; }

  void take_steps(unsigned count) {
    steps_left -= count;
    if (steps_left < 0) [[unlikely]]
      refuse_more_steps();
  }
  [[noreturn]] void refuse_more_steps() const;

  template <class Callback, class... Args>
  void announce(Callback callback, Args&&... args) const {
    sim::announce(observers, callback, args...);
  }

  // For the events that Observer::follows_threads names.
  template <class Callback, class... Args>
  void announce_of_threads(Callback callback, Args&&... args) const {
    for (Observer* observer : thread_observers) (observer->*callback)(args...);
  }
};

}  // namespace warpdiff::sim
