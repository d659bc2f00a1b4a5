#include "devices/gpu/gpu_device.hpp"

#include "devices/gpu/launch_attributes.hpp"
#include "support/error.hpp"

namespace warpdiff::gpu {

void GpuDevice::end_case() {
  for (const Free& freed : quarantine_) context_.pool(freed.kind).release(freed.address, freed.size);
  quarantine_.clear();
  quarantined_bytes_ = 0;
}

cudaError_t GpuDevice::register_host_memory(const devices::Allocation& allocation) {
  if (attribute(cudaDevAttrCanUseHostPointerForRegisteredMem) == 0) {
    throw Error(
        "unsupported runtime call: cudaHostRegister, on a GPU where kernels cannot use the host pointer of registered "
        "memory");
  }
  return static_cast<cudaError_t>(context_.driver().cuMemHostRegister(
      reinterpret_cast<void*>(allocation.begin), allocation.size, allocation.flags | CU_MEMHOSTREGISTER_DEVICEMAP));
}

bool GpuDevice::would_quarantine(const Free& free) const {
  constexpr std::size_t kMostQuarantinedBytes = 512 << 10;
  return free.kind != MemoryKind::registered && !free.is_buffer &&
         quarantined_bytes_ + free.size + 2 * MemoryPool::kGuardBytes <= kMostQuarantinedBytes;
}

void GpuDevice::run(const Free& free) {
  if (free.kind == MemoryKind::registered) {
    context_.check(context_.driver().cuMemHostUnregister(reinterpret_cast<void*>(free.address)), "cuMemHostUnregister");
  } else if (!would_quarantine(free)) {
    context_.pool(free.kind).release(free.address, free.size);
  } else {
    quarantine_.push_back(free);
    quarantined_bytes_ += free.size + 2 * MemoryPool::kGuardBytes;
  }
}

const devices::KernelLimits& GpuDevice::limits_for(const Launch& launch) {
  const devices::KernelLimits& limits = context_.shipped(*launch.kernel).limits;
  // Only a batch has no real streams, and only a batch instruments the PTX.
  if (limits.other_source != nullptr && real_streams() == nullptr && !state().options.runs_shipped_code)
    state().result.note_unchecked("other-architecture", *limits.other_source);
  return limits;
}

cudaFuncAttributes GpuDevice::attributes_of(const ptx::Kernel& kernel) {
  CUfunction function = context_.shipped(kernel).function;
  cudaFuncAttributes to{};
  const auto copy = [&]<class Field>(Field& field, CUfunction_attribute which) {
    int value = 0;
    context_.check(context_.driver().cuFuncGetAttribute(&value, which, function), "cuFuncGetAttribute");
    field = static_cast<Field>(value);
  };
  copy(to.sharedSizeBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  copy(to.constSizeBytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES);
  copy(to.localSizeBytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  copy(to.maxThreadsPerBlock, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  copy(to.numRegs, CU_FUNC_ATTRIBUTE_NUM_REGS);
  copy(to.ptxVersion, CU_FUNC_ATTRIBUTE_PTX_VERSION);
  copy(to.binaryVersion, CU_FUNC_ATTRIBUTE_BINARY_VERSION);
  copy(to.cacheModeCA, CU_FUNC_ATTRIBUTE_CACHE_MODE_CA);
  if (attribute(cudaDevAttrClusterLaunch) == 0) return to;
  copy(to.clusterDimMustBeSet, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET);
  return to;
}

int GpuDevice::attribute(cudaDeviceAttr which) {
  const int value = context_.attribute(static_cast<CUdevice_attribute>(which));
  if (which == cudaDevAttrMultiProcessorCount) devices::told_gpu_multiprocessors = value;
  return value;
}

int GpuDevice::blocks_per_multiprocessor(const Launch& launch) {
  CUfunction function = context_.shipped(*launch.kernel).function;
  context_.apply_attributes(function, *launch.kernel);
  int blocks = 0;
  context_.check(context_.driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                     &blocks, function, static_cast<int>(volume(launch.block)), launch.dynamic_shared_bytes),
                 "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  return blocks;
}

int GpuDevice::ask_about_clusters(ClusterQuestion ask, const char* call, const Launch& launch) {
  CUfunction function = context_.shipped(*launch.kernel).function;
  context_.apply_attributes(function, *launch.kernel);
  context_.allow_large_clusters(function, launch.kernel->cluster.allows_non_portable_size);
  const DriverLaunch given(launch);
  int answer = 0;
  context_.check(ask(&answer, function, &given.config()), call);
  return answer;
}

int GpuDevice::active_clusters(const Launch& launch) {
  return ask_about_clusters(context_.driver().cuOccupancyMaxActiveClusters, "cuOccupancyMaxActiveClusters", launch);
}

int GpuDevice::largest_cluster(const Launch& launch) {
  return ask_about_clusters(context_.driver().cuOccupancyMaxPotentialClusterSize, "cuOccupancyMaxPotentialClusterSize",
                            launch);
}

}  // namespace warpdiff::gpu
