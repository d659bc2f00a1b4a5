// A GPU for machines without one. It is built as libcuda.so.1, which a test selects with LD_LIBRARY_PATH, and runs PTX
// on a simulator of its own that has none of warpdiff's checks. So all of warpdiff's GPU code runs on it unchanged.
//
// It is as strict as a GPU may be. Work takes effect only when the host waits for it. A kernel that faults ruins the
// context, so that every later call fails, and so does one that never ends. A forked child cannot use its parent's GPU.
//
// It differs from a GPU in that it runs no cubins, only the PTX beside them; its threads always run in the same order;
// each process has a GPU to itself; and neither NVIDIA's runtime nor its libraries work on it. It takes no lock, since
// warpdiff calls the driver from one thread at a time.
#pragma once

#include <cuda.h>

#include <deque>
#include <functional>
#include <map>

#include "devices/sim/simulator.hpp"

namespace warpdiff::test {

// Each function that returns a CUresult does what the driver's function of a similar name does.
class FakeGpu {
 public:
  struct Module;

  struct Function {
    const Module* module = nullptr;
    ptx::Kernel kernel;
    ptx::ParameterLayout parameters;
    devices::KernelLimits limits;
  };

  struct Module {
    ptx::FatBinary binary;
    bool is_from_text = false;
    std::map<std::string, Function> functions;
  };

  struct Event {
    std::uint64_t work_before = 0;  // how many pieces of work had been queued when it was recorded
  };

  FakeGpu();

  // What has ruined the context, or CUDA_SUCCESS.
  CUresult fault() const { return fault_; }
  int attribute(CUdevice_attribute which) { return simulator_.attribute(static_cast<cudaDeviceAttr>(which)); }

  // Memory.

  static std::size_t total_memory();
  std::size_t free_memory() const;
  CUresult allocate(Address& address, std::size_t size, MemoryKind kind);
  CUresult register_host_memory(Address address, std::size_t size);
  CUresult release(Address address);

  // Code. These throw an Error if the simulator cannot read the PTX.

  CUresult load_module(Module*& module, const void* image);
  CUresult find_function(Function*& function, Module& module, const std::string& name);
  CUresult find_variable(Extent& variable, Module& module, const std::string& name);
  int blocks_per_multiprocessor(const Launch& launch) { return simulator_.blocks_per_multiprocessor(launch); }

  // Work. All streams share one queue.

  CUresult copy(Address to, Address from, std::size_t size, bool is_async);
  CUresult fill(Address to, std::uint8_t byte, std::size_t size);
  CUresult launch(const Function& function, Launch launch);
  void record(Event& event) const { event.work_before = work_done_ + queue_.size(); }
  CUresult wait_for(const Event& event);
  CUresult wait();

 private:
  // Whether the range lies within one allocation, or else in the host's pageable memory.
  bool is_valid(Address address, std::size_t size) const;
  void run_copy(Address to, Address from, std::size_t size);
  void run_launch(const Function& function, Launch launch, Bytes& arguments);

  CUresult fault_ = CUDA_SUCCESS;
  devices::EdgesByKernel edges_;
  sim::Simulator simulator_;
  devices::Allocations allocations_;  // with the variables whose addresses the host has asked for
  std::deque<Module> modules_;
  std::deque<std::function<void()>> queue_;
  std::uint64_t work_done_ = 0;
};

}  // namespace warpdiff::test
