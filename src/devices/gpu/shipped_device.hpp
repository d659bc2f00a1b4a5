#pragma once

#include "devices/device.hpp"
#include "devices/gpu/context.hpp"

namespace warpdiff::gpu {

// Runs the program's untouched cubins, one launch at a time. Its only check is the guard zones around allocations.
class ShippedDevice : public devices::Device {
 public:
  explicit ShippedDevice(Context& context) : Device("gpu"), context_(context) {}

  devices::Allocations& persistent_allocations() override { return context_.persistent_allocations(); }

  void end_case() override;

  Address allocate(std::size_t size, MemoryKind kind) override { return context_.pool(kind).allocate(size); }
  cudaError_t register_host_memory(const devices::Allocation& allocation) override;
  void release(const devices::Allocation& allocation) override;
  devices::Region region_of(Address address) const override {
    return context_.is_pooled(address) ? devices::Region::own : devices::Region::foreign;
  }
  Address address_of(const ptx::Symbol& symbol) override { return context_.address_of(symbol); }

  void write(Address to, ByteView from) override;
  void read(std::span<std::uint8_t> to, Address from) override;
  void copy(Address to, Address from, std::size_t size) override { transfer(to, from, size); }
  void fill(Address to, std::uint8_t byte, std::size_t size) override;

  devices::KernelLimits limits_of(const ptx::Kernel& kernel) override { return context_.shipped(kernel).limits; }
  int blocks_per_multiprocessor(const Launch& launch) override;
  void launch(const Launch& launch) override;
  void synchronize() override { context_.wait(); }

  int attribute(cudaDeviceAttr which) override { return context_.attribute(static_cast<CUdevice_attribute>(which)); }
  devices::Identity identity() override { return context_.identity(); }
  cudaStream_t stream() override { return context_.user_stream(); }
  void* driver_function(const char* name) override;
  void* real_runtime_function(const char* name) override;
  bool uses_real_runtime() const override { return context_.uses_real_runtime(); }
  cudaError_t take_real_runtime_error() override { return context_.take_real_runtime_error(); }

 protected:
  Context& context() const { return context_; }

  // Unlike the poison, so that a stray copy of unwritten memory shows.
  std::uint8_t guard_byte() const { return state().poison ^ 0x5a; }

  template <class Visit>
  void for_each_guard_zone(Visit visit) const {
    for (const devices::Allocation& allocation : state().allocations.all()) {
      if (!allocation.is_from_device()) continue;
      visit(allocation, allocation.begin + allocation.size);
      visit(allocation, allocation.begin - MemoryPool::kGuardBytes);
    }
  }

  // `contents` are a copy of the zone, from after the launch.
  void check_guard_zone(const Launch& launch, const Extent& allocation, Address zone, const std::uint8_t* contents);

 private:
  void transfer(Address to, Address from, std::size_t size) const;

  Context& context_;
  std::vector<devices::Allocation> quarantine_;  // freed, and not handed out again in this case, so that a use shows
  std::size_t quarantined_bytes_ = 0;
};

}  // namespace warpdiff::gpu
