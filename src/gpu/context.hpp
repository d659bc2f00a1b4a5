// The GPU, and what all cases share on it. Work goes to the default stream.
#pragma once

#include <functional>

#include "gpu/driver.hpp"
#include "gpu/memory_pool.hpp"
#include "runtime/launch.hpp"
#include "runtime/outcome.hpp"

namespace warpdiff::gpu {

class Context {
 public:
  // A fault on the GPU fails every later call in the process. `on_fault` gets the finding and must not return.
  // Throws an Error if there is no GPU.
  explicit Context(std::function<void(Finding)> on_fault);

  std::string name() const;
  int attribute(CUdevice_attribute which) const;
  unsigned architecture() const { return architecture_; }

  // Anything but a fault is an Error.
  void check(CUresult result, const char* call) const;

  // A fat binary or PTX text. The Error for bad PTX has the assembler's log.
  CUmodule load_module(const void* image, unsigned max_registers = 0) const;
  CUfunction function_in(CUmodule module, const std::string& name) const;
  Address variable_in(CUmodule module, const std::string& name) const;

  // From the cubin that the program ships.
  struct Shipped {
    CUfunction function = nullptr;
    runtime::KernelLimits limits;
  };
  const Shipped& shipped(const runtime::Kernel& kernel);
  Address address_of(const runtime::Symbol& symbol);

  void apply_attributes(CUfunction function, const runtime::Kernel& kernel) const;

  // Launches `function`, which is `launch.kernel` or stands in for it, and does not wait.
  void launch(CUfunction function, const runtime::Launch& launch);
  void wait();

  // What the GPU may still be running, for a watchdog on another thread. Its kernel is null if nothing.
  const runtime::Launch& launch_in_flight() const { return in_flight_; }

  MemoryPool& pool() { return pool_; }
  runtime::Allocations& survivors() { return survivors_; }
  CUstream user_stream();

  void* real_runtime_function(const char* name);
  bool uses_real_runtime() const { return real_runtime_ != nullptr; }

 private:
  CUmodule module_of(const runtime::FatBinary& binary);

  std::function<void(Finding)> on_fault_;
  CUdevice device_ = 0;
  unsigned architecture_ = 0;
  MemoryPool pool_{*this};
  runtime::Allocations survivors_;
  std::unordered_map<const runtime::FatBinary*, CUmodule> modules_;
  std::unordered_map<const runtime::Kernel*, Shipped> kernels_;
  runtime::Launch in_flight_;
  CUstream user_stream_ = nullptr;
  void* real_runtime_ = nullptr;
};

}  // namespace warpdiff::gpu
