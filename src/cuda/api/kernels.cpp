// Questions about a kernel, and its settings.
#include "cuda/api/entry.hpp"
#include "cuda/api/launch_attributes.hpp"
#include "cuda/modules/required_block.hpp"
#include "devices/cluster_rules.hpp"
#include "ptx/analysis.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

template <class Body>
cudaError_t with_kernel(const char* call, const void* function, Body body) {
  return enter(call, [&](Session& session) {
    Kernel* kernel = Registry::instance().find_kernel(function);
    return kernel != nullptr ? body(session.device(), *kernel) : unknown_kernel_error(function);
  });
}

cudaError_t set_required_cluster(Device& device, Kernel& kernel, std::size_t dimension, int extent) {
  if (device.limits_of(kernel).rules.cluster.required[0] != 0 || extent < 0) return cudaErrorInvalidValue;
  kernel.cluster.required.at(dimension) = extent;
  device.state().result.obstacles.has_changed_state = true;
  return cudaSuccess;
}

// Any attribute but the limit on dynamic shared memory.
cudaError_t set_other_attribute(Device& device, Kernel& kernel, cudaFuncAttribute attribute, int value) {
  switch (attribute) {
    case cudaFuncAttributePreferredSharedMemoryCarveout:  // a hint, but the occupancy calls take it into account
      return value >= -1 && value <= 100 ? set_output(&kernel.shared_carveout, value) : cudaErrorInvalidValue;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      if (value < 0 || value > cudaClusterSchedulingPolicyLoadBalancing) return cudaErrorInvalidValue;
      return set_output(&kernel.cluster.scheduling_policy, value);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      if (std::exchange(kernel.cluster.allows_non_portable_size, value != 0) != (value != 0))
        device.state().result.obstacles.has_changed_state = true;
      return cudaSuccess;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      return set_required_cluster(device, kernel, attribute - cudaFuncAttributeRequiredClusterWidth, value);
    case cudaFuncAttributeClusterDimMustBeSet:
      throw warpdiff::Error("unsupported runtime call: cudaFuncSetAttribute with cudaFuncAttributeClusterDimMustBeSet");
    default:
      if (attribute < cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaErrorInvalidValue;
      throw warpdiff::Error("unsupported runtime call: cudaFuncSetAttribute with attribute {}",
                            static_cast<int>(attribute));
  }
}

// The answer is `ask(device, launch)`, for the launch that `config` describes.
template <class Ask>
cudaError_t ask_about_clusters(const char* call, int* answer, const void* function, const cudaLaunchConfig_t* config,
                               Ask ask) {
  return with_kernel(call, function, [&](Device& device, const Kernel& kernel) {
    if (answer == nullptr || config == nullptr) return cudaErrorInvalidValue;
    Launch launch{.kernel = &kernel,
                  .grid = config->gridDim,
                  .block = config->blockDim,
                  .dynamic_shared_bytes = config->dynamicSmemBytes,
                  .attribute_count = config->numAttrs,
                  .attributes = config->attrs};
    if (const cudaError_t status = apply_launch_attributes(launch, device); status != cudaSuccess) return status;
    take_required_block(launch, device);
    if (volume(launch.block) == 0) return cudaErrorInvalidValue;
    take_cluster(launch, device.limits_of(kernel));
    const auto problem = cluster_problem(launch, device.limits_of(kernel));
    return problem ? problem->error : set_output(answer, ask(device, launch));
  });
}

}  // namespace

extern "C" {

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return with_kernel(__func__, function, [&](Device& device, const Kernel& kernel) {
    if (attributes == nullptr) return cudaErrorInvalidValue;
    *attributes = device.attributes_of(kernel);
    attributes->maxDynamicSharedSizeBytes =
        static_cast<int>(max_dynamic_shared_bytes(kernel, device.limits_of(kernel)));
    attributes->preferredShmemCarveout = kernel.shared_carveout;
    const auto [width, height, depth] = required_cluster(kernel, device.limits_of(kernel));
    attributes->requiredClusterWidth = static_cast<int>(width);
    attributes->requiredClusterHeight = static_cast<int>(height);
    attributes->requiredClusterDepth = static_cast<int>(depth);
    attributes->nonPortableClusterSizeAllowed = kernel.cluster.allows_non_portable_size ? 1 : 0;
    attributes->clusterSchedulingPolicyPreference = kernel.cluster.scheduling_policy;
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return with_kernel(__func__, function, [&](Device& device, Kernel& kernel) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
      return set_other_attribute(device, kernel, attribute, value);
    const std::size_t available = device.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    if (value < 0 || value + device.limits_of(kernel).static_shared_bytes > available) return cudaErrorInvalidValue;
    kernel.max_dynamic_shared_bytes = value;
    device.state().result.obstacles.has_changed_state = true;
    return cudaSuccess;
  });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value, int device) {
  return device == 0 ? cudaFuncSetAttribute(kernel, attribute, value) : finish_call(__func__, cudaErrorInvalidDevice);
}

// The next two only give hints.
cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache preference) {
  return with_kernel(__func__, function, [&](Device&, const Kernel&) {
    return preference <= cudaFuncCachePreferEqual ? cudaSuccess : cudaErrorInvalidValue;
  });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig /*preference*/) {
  return with_kernel(__func__, function, [](Device&, const Kernel&) { return cudaSuccess; });
}

cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return with_kernel(__func__, function,
                     [&](Device&, const Kernel& kernel) { return set_output(name, kernel.name.c_str()); });
}

cudaError_t cudaGetKernel(cudaKernel_t* handle, const void* function) {
  return with_kernel(__func__, function, [&](Device&, Kernel& kernel) {
    return set_output(handle, reinterpret_cast<cudaKernel_t>(&kernel));
  });
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t* handle, const void* function) {
  return with_kernel(__func__, function, [&](Device&, Kernel& kernel) {
    return set_output(handle, reinterpret_cast<cudaFunction_t>(&kernel));
  });
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* size) {
  return with_kernel(__func__, function, [&](Device& device, const Kernel& kernel) {
    const ptx::Module& module = kernel.binary->ptx(device.architecture());
    const ptx::ParameterLayout layout = ptx::layout_of(ptx::definition_of(kernel, module).parameters);
    if (index >= layout.offsets.size()) return cudaErrorInvalidValue;
    set_output(size, layout.sizes[index]);  // it may be null
    return set_output(offset, layout.offsets[index]);
  });
}

// The most that the next call still answers with `blocks`, so that the two always agree.
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, const void* function, int blocks,
                                                      int threads) {
  return with_kernel(__func__, function, [&](Device& device, const Kernel& kernel) {
    const auto fits = [&](size_t bytes) {
      return device.blocks_per_multiprocessor(
                 {.kernel = &kernel, .grid = dim3(1), .block = dim3(threads), .dynamic_shared_bytes = bytes}) >= blocks;
    };
    if (shared_bytes == nullptr || blocks <= 0 || threads <= 0 || !fits(0)) return cudaErrorInvalidValue;
    size_t fitting = 0;
    for (size_t too_many = max_dynamic_shared_bytes(kernel, device.limits_of(kernel)) + 1; too_many - fitting > 1;) {
      const size_t middle = (fitting + too_many) / 2;
      (fits(middle) ? fitting : too_many) = middle;
    }
    return set_output(shared_bytes, fitting);
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          size_t shared_bytes) {
  return with_kernel(__func__, function, [&](Device& device, const Kernel& kernel) {
    if (blocks == nullptr || threads <= 0) return cudaErrorInvalidValue;
    *blocks = device.blocks_per_multiprocessor(
        {.kernel = &kernel, .grid = dim3(1), .block = dim3(threads), .dynamic_shared_bytes = shared_bytes});
    return cudaSuccess;
  });
}

// The flags concern only a cache setting of old GPUs.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                                   size_t shared_bytes, unsigned flags) {
  if (flags > cudaOccupancyDisableCachingOverride) return finish_call(__func__, cudaErrorInvalidValue);
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* function, const cudaLaunchConfig_t* config) {
  return ask_about_clusters(__func__, clusters, function, config, [](Device& device, const Launch& launch) {
    return launch.has_explicit_cluster ? device.active_clusters(launch) : 0;
  });
}

// The answer does not depend on the cluster that `config` or the kernel asks for, but that must be valid.
cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* function, const cudaLaunchConfig_t* config) {
  return ask_about_clusters(__func__, blocks, function, config,
                            [](Device& device, const Launch& launch) { return device.largest_cluster(launch); });
}

}  // extern "C"
