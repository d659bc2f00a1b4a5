#pragma once

#include "results/commands/command.hpp"

namespace warpdiff::cuda_api {

// Sees everything that a session asks of its device, on any kind of device.
class CommandObserver {
 public:
  virtual ~CommandObserver() = default;

  // Also called for a launch that CUDA refuses, which gets no `after`.
  virtual void before(const Command& command) = 0;

  // Registering host memory counts as an Allocate, which gets no `before`.
  virtual void after(const Command& command) = 0;

  // Host code is about to use a module's variable, which is at that address.
  virtual void on_variable(const ptx::Symbol& symbol, Address address) = 0;

  // The call of that name is forwarded to NVIDIA's runtime or driver, so no command describes what it does.
  virtual void on_forwarded_call(const char* name) = 0;
};

}  // namespace warpdiff::cuda_api
