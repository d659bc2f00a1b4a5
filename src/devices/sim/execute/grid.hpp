#pragma once

#include "devices/device.hpp"
#include "devices/kernel_edges.hpp"
#include "devices/sim/execute/idle_blocks.hpp"
#include "devices/sim/options.hpp"

namespace warpdiff::sim {

// Runs the launches of one kernel. Blocks run to their end in ascending order, as look-back scans need; the next one
// starts early only when all that are resident wait for something.
class Grid {
 public:
  Grid(Program program, GlobalMemory& memory, const Observers& observers, devices::KernelEdges& edges,
       const Options& options);

  const Program& program() const { return program_; }

  // Adds its coverage to the case's outcome.
  void run(const Launch& launch, devices::CaseState& case_state);

 private:
  void run_blocks();
  void start_block(std::size_t position, std::uint64_t index);
  void run_ahead(std::size_t resident);
  void stop_if_stuck(std::size_t resident, bool has_more_blocks);
  void deliver_hits() const;
  std::size_t most_resident_blocks() const;

  Program program_;
  LaunchState state_;
  IdleBlocks idle_blocks_{state_};
  devices::KernelEdges& edges_;
  std::uint32_t max_iterations_;
  Address workspace_ = 0;
  std::uint64_t first_idle_block_ = 0;
  std::vector<std::unique_ptr<Block>> blocks_;  // the resident ones first, in ascending order
};

// How many of the launch's blocks an H100 could hold at once, at best.
std::uint64_t blocks_in_large_gpu(const Launch& launch);

}  // namespace warpdiff::sim
