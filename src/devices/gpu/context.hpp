// The GPU, and what all cases share on it. Work goes to the default stream.
#pragma once

#include <functional>

#include "devices/device.hpp"
#include "devices/gpu/driver.hpp"
#include "devices/gpu/memory_pool.hpp"
#include "devices/gpu/real_cuda.hpp"
#include "devices/kernel_edges.hpp"

namespace warpdiff::gpu {

class Context {
 public:
  // A fault on the GPU fails every later call in the process. `on_fault` gets the finding and must not return.
  // Throws an Error if there is no GPU.
  Context(devices::EdgesByKernel& edges, std::function<void(Finding)> on_fault);

  const std::string& name() const { return identity_.name; }
  const devices::Identity& identity() const { return identity_; }
  int attribute(CUdevice_attribute which) const;
  unsigned architecture() const { return architecture_; }

  // Anything but a fault is an Error.
  void check(CUresult result, const char* call) const;

  // A fat binary or PTX text. The Error for bad PTX has the assembler's log.
  CUmodule load_module(const void* image, unsigned max_registers = 0) const;
  CUfunction function_in(CUmodule module, const std::string& name) const;
  Address variable_in(CUmodule module, const std::string& name) const;

  // From now on, PTX is assembled without optimisation, and takes the place of the program's cubins.
  void stop_optimising() { optimises_ = false; }

  // From the cubin that the program ships.
  struct Shipped {
    CUfunction function = nullptr;
    devices::KernelLimits limits;
  };
  const Shipped& shipped(const ptx::Kernel& kernel);
  Address address_of(const ptx::Symbol& symbol);

  void apply_attributes(CUfunction function, const ptx::Kernel& kernel, int least_shared_bytes = 0) const;

  // Launches `function`, which is `launch.kernel` or stands in for it, and does not wait.
  void launch(CUfunction function, const Launch& launch);
  void wait();

  // A point in the work, so that the host can wait for what came before it and leave the rest running.
  struct Mark {
    CUevent event = nullptr;
    std::uint64_t launches = 0;
  };
  void set(Mark& mark) const;
  void wait_for(const Mark& mark);

  // What the GPU may still be running, for a watchdog on another thread. Its kernel is null if nothing.
  const Launch& launch_in_flight() const { return in_flight_; }

  // Of device, pinned or managed memory.
  MemoryPool& pool(MemoryKind kind = MemoryKind::device);
  bool is_pooled(Address address) const;

  devices::Allocations& persistent_allocations() { return persistent_allocations_; }
  devices::KernelEdges& edges_of(const ptx::Kernel& kernel) { return edges_[&kernel]; }
  CUstream user_stream();

  RealCuda& real_cuda() { return real_cuda_; }

 private:
  CUmodule module_of(const ptx::FatBinary& binary);

  devices::EdgesByKernel& edges_;
  std::function<void(Finding)> on_fault_;
  CUdevice device_ = 0;
  unsigned architecture_ = 0;
  devices::Identity identity_;
  mutable std::unordered_map<CUdevice_attribute, int> attributes_;
  MemoryPool device_pool_{*this, MemoryKind::device};
  MemoryPool pinned_pool_{*this, MemoryKind::pinned};
  MemoryPool managed_pool_{*this, MemoryKind::managed};
  devices::Allocations persistent_allocations_;
  std::unordered_map<const ptx::FatBinary*, CUmodule> modules_;
  std::unordered_map<const ptx::Kernel*, Shipped> kernels_;
  Launch in_flight_;
  std::uint64_t launches_ = 0;
  CUstream user_stream_ = nullptr;
  RealCuda real_cuda_;
  bool optimises_ = true;
};

}  // namespace warpdiff::gpu
