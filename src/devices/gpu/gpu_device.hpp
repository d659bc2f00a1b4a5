#pragma once

#include "devices/device.hpp"
#include "devices/gpu/context.hpp"

namespace warpdiff::gpu {

// What the devices on a GPU have in common: they allocate from the context's pools, and ask the driver their questions.
class GpuDevice : public devices::Device {
 public:
  explicit GpuDevice(Context& context) : Device(DeviceKind::gpu, &context.real_cuda()), context_(context) {
    state().virtual_memory = &context.virtual_memory();
  }

  void end_case() override;

  devices::Allocations& persistent_allocations() override { return context_.persistent_allocations(); }
  cudaError_t register_host_memory(const devices::Allocation& allocation) override;
  Address address_of(const ptx::Symbol& symbol) override { return context_.address_of(symbol); }
  devices::Region region_of(Address address) const override {
    return context_.is_pooled(address) ? devices::Region::own : devices::Region::foreign;
  }

  devices::KernelLimits limits_of(const ptx::Kernel& kernel) override { return context_.shipped(kernel).limits; }
  const devices::KernelLimits& limits_for(const Launch& launch) override;
  cudaFuncAttributes attributes_of(const ptx::Kernel& kernel) override;
  int blocks_per_multiprocessor(const Launch& launch) override;
  int active_clusters(const Launch& launch) override;
  int largest_cluster(const Launch& launch) override;

  int attribute(cudaDeviceAttr which) override;
  void note_tensor_map(const CUtensorMap_st& encoded, const devices::TensorMap& described) override {
    context_.tensor_shapes().add(encoded, described);
  }
  devices::Identity identity() override { return context_.identity(); }

 protected:
  using Device::run;
  void run(const Allocate& allocate) override {
    *allocate.address = context_.pool(allocate.kind).allocate(allocate.size);
  }
  void run(const Free& free) override;
  // Whether that memory would stay unused until the case ends.
  bool would_quarantine(const Free& free) const;

  Context& context() const { return context_; }

 private:
  using ClusterQuestion = CUresult (*)(int*, CUfunction, const CUlaunchConfig*);
  int ask_about_clusters(ClusterQuestion ask, const char* call, const Launch& launch);

  Context& context_;
  std::vector<Free> quarantine_;  // freed, but not reused in this case, so that a use after free is caught
  std::size_t quarantined_bytes_ = 0;
};

}  // namespace warpdiff::gpu
