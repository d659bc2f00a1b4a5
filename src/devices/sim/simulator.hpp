#pragma once

#include <functional>

#include "devices/faults.hpp"
#include "devices/sim/execute/grid.hpp"
#include "devices/sim/kernel_model.hpp"
#include "devices/sim/memory/module_variables.hpp"
#include "devices/sim/memory/simulated_virtual_memory.hpp"
#include "devices/sim/options.hpp"

namespace warpdiff::sim {

// Runs the program's own PTX on the CPU.
class Simulator : public devices::Device {
 public:
  using MakeObservers = std::function<Observers(devices::CaseState&)>;

  Simulator(const Options& options, devices::EdgesByKernel& edges, const MakeObservers& make_observers)
      : Device(DeviceKind::sim), options_(options), edges_(edges), observers_(make_observers(state())) {
    state().virtual_memory = &virtual_memory_;
  }

  void begin_case() override;
  void end_case() override;
  void wait() override {}  // a command has taken effect when `submit` returns
  int call_library(StreamId stream, const devices::LibraryCall& call) override;

  devices::Allocations& persistent_allocations() override { return persistent_allocations_; }
  cudaError_t register_host_memory(const devices::Allocation& allocation) override {
    memory_.register_host_memory(allocation.begin, allocation.size);
    return cudaSuccess;
  }
  Address address_of(const ptx::Symbol& symbol) override;
  devices::Region region_of(Address address) const override { return memory_.region_of(address); }
  bool trace_mismatch(ByteView wrong) override;

  devices::KernelLimits limits_of(const ptx::Kernel& kernel) override;
  const devices::KernelLimits& limits_for(const Launch& launch) override;
  cudaFuncAttributes attributes_of(const ptx::Kernel& kernel) override;
  int blocks_per_multiprocessor(const Launch& launch) override;
  int active_clusters(const Launch& launch) override;
  int largest_cluster(const Launch& launch) override;
  std::uint64_t most_cooperative_blocks(const Launch& launch) override;

  int attribute(cudaDeviceAttr which) override;
  devices::Identity identity() override;

 private:
  void run(const Allocate& allocate) override;
  void run(const Free& free) override;
  void run(const Upload& upload) override;
  void run(const Download& download) override;
  void run(const Copy& copy) override;
  void run(const Fill& fill) override;
  void run(const Launch& launch) override;

  // For a range that goes on in the next mapping. Each runs the command in parts that lie in one object.
  void run_in_parts(const Upload& upload);
  void run_in_parts(const Download& download);
  void run_in_parts(const Copy& copy);
  void run_in_parts(const Fill& fill);

  const ptx::Module& module_of(const ptx::FatBinary& binary);
  Grid& grid_for(const ptx::Kernel& kernel);
  KernelModel& model_of(const ptx::Kernel& kernel);

  Options options_;
  devices::EdgesByKernel& edges_;
  Observers observers_;
  GlobalMemory memory_{options_.limits};
  ModuleVariables variables_{memory_};
  SimulatedVirtualMemory virtual_memory_{memory_, observers_};
  devices::Allocations persistent_allocations_;
  std::unordered_map<const ptx::FatBinary*, ptx::Module> altered_;  // unfused, or without flushing
  std::unordered_map<const ptx::Kernel*, std::unique_ptr<Grid>> grids_;
  std::unordered_map<const ptx::Kernel*, KernelModel> models_;
  std::uint64_t editor_revision_ = 0;
  // Those of earlier revisions. The checks know a kernel by its address, so no other may take that.
  std::vector<std::unique_ptr<Grid>> outdated_grids_;
};

}  // namespace warpdiff::sim
