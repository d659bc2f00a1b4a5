// The process's CUDA context, and what all cases share in it: loaded modules, pools of memory, streams and events, and
// persistent allocations.
#pragma once

#include <functional>
#include <map>
#include <unordered_set>

#include "devices/device.hpp"
#include "devices/gpu/driver.hpp"
#include "devices/gpu/gpu_virtual_memory.hpp"
#include "devices/gpu/memory_pool.hpp"
#include "devices/gpu/real_cuda.hpp"
#include "devices/gpu/started_kernels.hpp"
#include "devices/gpu/stream_pool.hpp"
#include "devices/gpu/tensor_shapes.hpp"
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

  // Each host thread has its own current context, and any thread of the user's may make a CUDA call.
  void make_current() const;
  // The driver, with this context current on the calling thread.
  const Driver& driver() const {
    make_current();
    return gpu::driver();
  }

  // Passes a kernel's fault to `on_fault`, and throws an Error for any other failure.
  void check(CUresult result, const char* call) const;

  // `image` is a fat binary or PTX text. The Error for bad PTX quotes the assembler's log.
  CUmodule load_module(const void* image, unsigned max_registers = 0) const;
  CUfunction function_in(CUmodule module, const std::string& name) const;
  Address variable_in(CUmodule module, const std::string& name) const;

  // From now on, modules are assembled from the program's PTX without optimisation, and its cubins are not used.
  void stop_optimising() { optimises_ = false; }

  // A kernel as the program's own cubin has it.
  struct ShippedKernel {
    CUfunction function = nullptr;
    devices::KernelLimits limits;
  };
  const ShippedKernel& shipped(const ptx::Kernel& kernel);
  Address address_of(const ptx::Symbol& symbol);

  // Gives `function` the limit on dynamic shared memory that the program set for `kernel`, if it set one. The limit is
  // raised to `least_shared_bytes` if it is lower.
  void apply_attributes(CUfunction function, const ptx::Kernel& kernel, int least_shared_bytes = 0) const;
  void allow_large_clusters(CUfunction function, bool is_allowed) const;
  void allow_launch(CUfunction function, const Launch& launch) const;
  // The shipped kernel, with attributes that allow the launch.
  CUfunction shipped_function_for(const Launch& launch);

  // Launches `function` on the legacy stream, without the launch's hints, and does not wait. It is the shipped or
  // the instrumented version of `launch.kernel`, which is null for warpdiff's own kernels.
  void launch(CUfunction function, const Launch& launch);
  // Launches the shipped kernel with the launch's attributes, adds it to `started_kernels`, and does not wait.
  void launch_as_shipped(const Launch& launch, CUstream stream);
  void wait();  // for all streams

  // Lets the host wait for the work that was issued before `record`, while later work keeps running.
  struct Event {
    CUevent handle = nullptr;
    std::uint64_t launches = 0;  // how many preceded it
  };
  void record(Event& event) const;
  void wait_for(const Event& event);

  // The kernels on real streams that may be running. The device that started them clears this.
  StartedKernels& started_kernels() { return started_kernels_; }

  // For the watchdog's thread: the finding if a case hangs now. Empty if no kernel may be running. `limit` is such as
  // "did not end within 10 s".
  std::optional<Finding> hang(const std::string& limit) const;

  // The pool of device, pinned or managed memory.
  MemoryPool& pool(MemoryKind kind = MemoryKind::device);
  bool is_pooled(Address address) const;  // or reserved
  devices::VirtualMemory& virtual_memory() { return virtual_memory_; }

  StreamPool& stream_pool() { return stream_pool_; }

  devices::Allocations& persistent_allocations() { return persistent_allocations_; }
  devices::KernelEdges& edges_of(const ptx::Kernel& kernel) { return edges_[&kernel]; }

  TensorShapes& tensor_shapes() { return tensor_shapes_; }

  RealCuda& real_cuda() { return real_cuda_; }

 private:
  std::optional<Blame> running_kernels() const;
  CUfunction load_shipped(const ptx::Kernel& kernel);
  bool loads_in_parts(const ptx::FatBinary& binary) const;
  CUmodule module_with(const ptx::Kernel& kernel);
  CUmodule module_of(const ptx::FatBinary& binary);  // with its variables
  CUmodule load_binary(const ptx::FatBinary& binary) const;

  devices::EdgesByKernel& edges_;
  std::function<void(Finding)> on_fault_;
  CUdevice device_ = 0;
  CUcontext primary_ = nullptr;  // the real runtime and NVIDIA's libraries use this one too
  unsigned architecture_ = 0;
  devices::Identity identity_;
  mutable std::unordered_map<CUdevice_attribute, int> attributes_;
  MemoryPool device_pool_{*this, MemoryKind::device};
  MemoryPool pinned_pool_{*this, MemoryKind::pinned};
  MemoryPool managed_pool_{*this, MemoryKind::managed};
  GpuVirtualMemory virtual_memory_{*this};
  devices::Allocations persistent_allocations_;
  TensorShapes tensor_shapes_;
  std::unordered_map<const ptx::FatBinary*, CUmodule> modules_;
  // Every launch looks its kernel up. Few kernels are ever launched, and for few a tree is quicker than a hash table.
  std::map<const ptx::Kernel*, ShippedKernel> kernels_;
  std::map<std::pair<const ptx::FatBinary*, const ptx::Symbol*>, Address> variables_;
  Launch in_flight_;  // the latest by `launch`; its kernel is null once it is known to have finished
  std::uint64_t launches_ = 0;
  RealCuda real_cuda_{*this};
  bool optimises_ = true;
  StreamPool stream_pool_{*this};
  StartedKernels started_kernels_;
  std::unordered_set<CUmodule> compiled_modules_;  // those that have given a shipped kernel
};

}  // namespace warpdiff::gpu
