#pragma once

#include "devices/device.hpp"
#include "devices/kernel_edges.hpp"
#include "devices/sim/execute/block_scheduler.hpp"
#include "devices/sim/options.hpp"

namespace warpdiff::sim {

// Runs the launches of one kernel.
class Grid {
 public:
  Grid(DecodedKernel kernel, GlobalMemory& memory, const Observers& observers, devices::KernelEdges& edges,
       const Options& options);

  const DecodedKernel& kernel() const { return kernel_; }

  // Adds the launch's coverage to the case's result.
  void run(const Launch& launch, devices::CaseState& case_state);

 private:
  void announce_launch();
  void report_edge_hits() const;

  DecodedKernel kernel_;
  LaunchState state_;
  BlockScheduler scheduler_{state_};
  devices::KernelEdges& edges_;
  std::uint32_t max_iterations_;
  bool may_miss_misalignment_;
  Address workspace_ = 0;
};

}  // namespace warpdiff::sim
