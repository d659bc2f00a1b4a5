#pragma once

#include "gpu/context.hpp"
#include "runtime/device.hpp"

namespace warpdiff::gpu {

// Runs the program's untouched cubins, one launch at a time. Its only check is the guard zones around allocations.
class ShippedDevice : public runtime::Device {
 public:
  explicit ShippedDevice(Context& context) : Device("gpu"), context_(context) {}

  runtime::Allocations& survivors() override { return context_.survivors(); }

  Address allocate(std::size_t size) override { return context_.pool().allocate(size); }
  void release(const runtime::Allocation& allocation) override {
    context_.pool().release(allocation.begin, allocation.size);
  }
  Address address_of(const runtime::Symbol& symbol) override { return context_.address_of(symbol); }

  void write(Address to, ByteView from) override;
  void read(std::span<std::uint8_t> to, Address from) override;
  void copy(Address to, Address from, std::size_t size) override { transfer(to, from, size); }
  void fill(Address to, std::uint8_t byte, std::size_t size) override;

  runtime::KernelLimits limits_of(const runtime::Kernel& kernel) override { return context_.shipped(kernel).limits; }
  int blocks_per_multiprocessor(const runtime::Launch& launch) override;
  void launch(const runtime::Launch& launch) override;
  void synchronize() override { context_.wait(); }

  int attribute(cudaDeviceAttr which) override { return context_.attribute(static_cast<CUdevice_attribute>(which)); }
  cudaStream_t stream() override { return context_.user_stream(); }
  void* real_runtime_function(const char* name) override;
  bool uses_real_runtime() const override { return context_.uses_real_runtime(); }

 protected:
  Context& context() const { return context_; }

 private:
  void transfer(Address to, Address from, std::size_t size) const;
  void check_guard_zones(const runtime::Launch& launch, std::uint8_t guard_byte);

  Context& context_;
};

}  // namespace warpdiff::gpu
