#pragma once

#include <functional>

#include "devices/faults.hpp"
#include "devices/sim/execute/grid.hpp"
#include "devices/sim/memory/module_variables.hpp"
#include "devices/sim/options.hpp"

namespace warpdiff::sim {

// Runs the program's own PTX on the CPU.
class Simulator : public devices::Device {
 public:
  using MakeObservers = std::function<Observers(devices::CaseState&)>;

  Simulator(const Options& options, devices::EdgesByKernel& edges, const MakeObservers& make_observers)
      : Device("sim"), options_(options), edges_(edges), observers_(make_observers(state())) {}

  devices::Allocations& persistent_allocations() override { return persistent_allocations_; }
  void begin_case() override;
  void end_case() override { announce(observers_, &Observer::on_case_end); }

  Address allocate(std::size_t size, MemoryKind kind) override {
    return memory_.allocate(size, /*is_host_visible=*/kind != MemoryKind::device);
  }
  cudaError_t register_host_memory(const devices::Allocation& allocation) override {
    memory_.adopt(allocation.begin, allocation.size);
    return cudaSuccess;
  }
  void release(const devices::Allocation& allocation) override;
  devices::Region region_of(Address address) const override { return memory_.region_of(address); }
  Address address_of(const ptx::Symbol& symbol) override;

  void write(Address to, ByteView from) override;
  void read(std::span<std::uint8_t> to, Address from) override;
  void copy(Address to, Address from, std::size_t size) override;
  void fill(Address to, std::uint8_t byte, std::size_t size) override;
  void poison(Address to, std::size_t size) override;
  bool trace_mismatch(ByteView wrong) override;

  devices::KernelLimits limits_of(const ptx::Kernel& kernel) override;
  int blocks_per_multiprocessor(const Launch& launch) override;
  std::uint64_t most_cooperative_blocks(const Launch& launch) override;
  void launch(const Launch& launch) override;
  void synchronize() override {}  // nothing is ever pending

  int attribute(cudaDeviceAttr which) override;
  devices::Identity identity() override;
  cudaStream_t stream() override { return reinterpret_cast<cudaStream_t>(this); }
  void* real_runtime_function(const char* name) override;

 private:
  const ptx::Module& module_of(const ptx::FatBinary& binary);
  Grid& grid_for(const ptx::Kernel& kernel);

  Options options_;
  devices::EdgesByKernel& edges_;
  Observers observers_;
  GlobalMemory memory_;
  ModuleVariables variables_{memory_};
  devices::Allocations persistent_allocations_;
  std::unordered_map<const ptx::FatBinary*, ptx::Module> unfused_;
  std::unordered_map<const ptx::Kernel*, std::unique_ptr<Grid>> grids_;
};

}  // namespace warpdiff::sim
