#pragma once

#include "devices/device.hpp"
#include "devices/kernel_edges.hpp"
#include "devices/sim/execute/idle_blocks.hpp"
#include "devices/sim/options.hpp"

namespace warpdiff::sim {

// Runs the launches of one kernel. Blocks run to completion in ascending order, which look-back scans need. The next
// block starts early only when all resident blocks are waiting for something.
class Grid {
 public:
  Grid(DecodedKernel kernel, GlobalMemory& memory, const Observers& observers, devices::KernelEdges& edges,
       const Options& options);

  const DecodedKernel& kernel() const { return kernel_; }

  // Adds the launch's coverage to the case's result.
  void run(const Launch& launch, devices::CaseState& case_state);

 private:
  void run_blocks();
  void start_block(std::size_t position, std::uint64_t index);
  void run_ahead(std::size_t resident);
  void stop_if_stuck(std::size_t resident, bool has_more_blocks);
  void report_edge_hits() const;
  std::size_t max_resident_blocks() const;

  DecodedKernel kernel_;
  LaunchState state_;
  IdleBlocks idle_blocks_{state_};
  devices::KernelEdges& edges_;
  std::uint32_t max_iterations_;
  Address workspace_ = 0;
  std::uint64_t first_idle_block_ = 0;
  std::vector<std::unique_ptr<Block>> blocks_;  // the resident ones first, in ascending order
};

// An upper bound on how many of the launch's blocks an H100 holds at once.
std::uint64_t blocks_in_large_gpu(const Launch& launch);

}  // namespace warpdiff::sim
