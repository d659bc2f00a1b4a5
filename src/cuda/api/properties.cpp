// cudaGetDeviceProperties, put together from the device's attributes so that the two always agree.
#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

void copy_attributes(Device& device, cudaDeviceProp& to) {
  const auto copy = [&]<class Field>(Field& field, cudaDeviceAttr which) {
    field = static_cast<Field>(device.attribute(which));
  };
  const auto copy_each = [&](int* fields, std::initializer_list<cudaDeviceAttr> attributes) {
    for (const cudaDeviceAttr which : attributes) *fields++ = device.attribute(which);
  };
  copy(to.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
  copy(to.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
  copy(to.warpSize, cudaDevAttrWarpSize);
  copy(to.memPitch, cudaDevAttrMaxPitch);
  copy(to.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
  copy_each(to.maxThreadsDim, {cudaDevAttrMaxBlockDimX, cudaDevAttrMaxBlockDimY, cudaDevAttrMaxBlockDimZ});
  copy_each(to.maxGridSize, {cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY, cudaDevAttrMaxGridDimZ});
  copy(to.totalConstMem, cudaDevAttrTotalConstantMemory);
  copy(to.major, cudaDevAttrComputeCapabilityMajor);
  copy(to.minor, cudaDevAttrComputeCapabilityMinor);
  copy(to.textureAlignment, cudaDevAttrTextureAlignment);
  copy(to.texturePitchAlignment, cudaDevAttrTexturePitchAlignment);
  copy(to.multiProcessorCount, cudaDevAttrMultiProcessorCount);
  copy(to.integrated, cudaDevAttrIntegrated);
  copy(to.canMapHostMemory, cudaDevAttrCanMapHostMemory);
  copy(to.maxTexture1D, cudaDevAttrMaxTexture1DWidth);
  copy(to.maxTexture1DMipmap, cudaDevAttrMaxTexture1DMipmappedWidth);
  copy_each(to.maxTexture2D, {cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxTexture2DHeight});
  copy_each(to.maxTexture2DMipmap, {cudaDevAttrMaxTexture2DMipmappedWidth, cudaDevAttrMaxTexture2DMipmappedHeight});
  copy_each(to.maxTexture2DLinear, {cudaDevAttrMaxTexture2DLinearWidth, cudaDevAttrMaxTexture2DLinearHeight,
                                    cudaDevAttrMaxTexture2DLinearPitch});
  copy_each(to.maxTexture2DGather, {cudaDevAttrMaxTexture2DGatherWidth, cudaDevAttrMaxTexture2DGatherHeight});
  copy_each(to.maxTexture3D,
            {cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxTexture3DHeight, cudaDevAttrMaxTexture3DDepth});
  copy_each(to.maxTexture3DAlt,
            {cudaDevAttrMaxTexture3DWidthAlt, cudaDevAttrMaxTexture3DHeightAlt, cudaDevAttrMaxTexture3DDepthAlt});
  copy(to.maxTextureCubemap, cudaDevAttrMaxTextureCubemapWidth);
  copy_each(to.maxTexture1DLayered, {cudaDevAttrMaxTexture1DLayeredWidth, cudaDevAttrMaxTexture1DLayeredLayers});
  copy_each(to.maxTexture2DLayered, {cudaDevAttrMaxTexture2DLayeredWidth, cudaDevAttrMaxTexture2DLayeredHeight,
                                     cudaDevAttrMaxTexture2DLayeredLayers});
  copy_each(to.maxTextureCubemapLayered,
            {cudaDevAttrMaxTextureCubemapLayeredWidth, cudaDevAttrMaxTextureCubemapLayeredLayers});
  copy(to.maxSurface1D, cudaDevAttrMaxSurface1DWidth);
  copy_each(to.maxSurface2D, {cudaDevAttrMaxSurface2DWidth, cudaDevAttrMaxSurface2DHeight});
  copy_each(to.maxSurface3D,
            {cudaDevAttrMaxSurface3DWidth, cudaDevAttrMaxSurface3DHeight, cudaDevAttrMaxSurface3DDepth});
  copy_each(to.maxSurface1DLayered, {cudaDevAttrMaxSurface1DLayeredWidth, cudaDevAttrMaxSurface1DLayeredLayers});
  copy_each(to.maxSurface2DLayered, {cudaDevAttrMaxSurface2DLayeredWidth, cudaDevAttrMaxSurface2DLayeredHeight,
                                     cudaDevAttrMaxSurface2DLayeredLayers});
  copy(to.maxSurfaceCubemap, cudaDevAttrMaxSurfaceCubemapWidth);
  copy_each(to.maxSurfaceCubemapLayered,
            {cudaDevAttrMaxSurfaceCubemapLayeredWidth, cudaDevAttrMaxSurfaceCubemapLayeredLayers});
  copy(to.surfaceAlignment, cudaDevAttrSurfaceAlignment);
  copy(to.concurrentKernels, cudaDevAttrConcurrentKernels);
  copy(to.ECCEnabled, cudaDevAttrEccEnabled);
  copy(to.pciBusID, cudaDevAttrPciBusId);
  copy(to.pciDeviceID, cudaDevAttrPciDeviceId);
  copy(to.pciDomainID, cudaDevAttrPciDomainId);
  copy(to.tccDriver, cudaDevAttrTccDriver);
  copy(to.asyncEngineCount, cudaDevAttrAsyncEngineCount);
  copy(to.unifiedAddressing, cudaDevAttrUnifiedAddressing);
  copy(to.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
  copy(to.l2CacheSize, cudaDevAttrL2CacheSize);
  copy(to.persistingL2CacheMaxSize, cudaDevAttrMaxPersistingL2CacheSize);
  copy(to.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  copy(to.streamPrioritiesSupported, cudaDevAttrStreamPrioritiesSupported);
  copy(to.globalL1CacheSupported, cudaDevAttrGlobalL1CacheSupported);
  copy(to.localL1CacheSupported, cudaDevAttrLocalL1CacheSupported);
  copy(to.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  copy(to.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  copy(to.managedMemory, cudaDevAttrManagedMemory);
  copy(to.isMultiGpuBoard, cudaDevAttrIsMultiGpuBoard);
  copy(to.multiGpuBoardGroupID, cudaDevAttrMultiGpuBoardGroupID);
  copy(to.hostNativeAtomicSupported, cudaDevAttrHostNativeAtomicSupported);
  copy(to.pageableMemoryAccess, cudaDevAttrPageableMemoryAccess);
  copy(to.concurrentManagedAccess, cudaDevAttrConcurrentManagedAccess);
  copy(to.computePreemptionSupported, cudaDevAttrComputePreemptionSupported);
  copy(to.canUseHostPointerForRegisteredMem, cudaDevAttrCanUseHostPointerForRegisteredMem);
  copy(to.cooperativeLaunch, cudaDevAttrCooperativeLaunch);
  copy(to.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  copy(to.pageableMemoryAccessUsesHostPageTables, cudaDevAttrPageableMemoryAccessUsesHostPageTables);
  copy(to.directManagedMemAccessFromHost, cudaDevAttrDirectManagedMemAccessFromHost);
  copy(to.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  copy(to.accessPolicyMaxWindowSize, cudaDevAttrMaxAccessPolicyWindowSize);
  copy(to.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
  copy(to.hostRegisterSupported, cudaDevAttrHostRegisterSupported);
  copy(to.sparseCudaArraySupported, cudaDevAttrSparseCudaArraySupported);
  copy(to.hostRegisterReadOnlySupported, cudaDevAttrHostRegisterReadOnlySupported);
  copy(to.timelineSemaphoreInteropSupported, cudaDevAttrTimelineSemaphoreInteropSupported);
  copy(to.memoryPoolsSupported, cudaDevAttrMemoryPoolsSupported);
  copy(to.gpuDirectRDMASupported, cudaDevAttrGPUDirectRDMASupported);
  copy(to.gpuDirectRDMAFlushWritesOptions, cudaDevAttrGPUDirectRDMAFlushWritesOptions);
  copy(to.gpuDirectRDMAWritesOrdering, cudaDevAttrGPUDirectRDMAWritesOrdering);
  copy(to.memoryPoolSupportedHandleTypes, cudaDevAttrMemoryPoolSupportedHandleTypes);
  copy(to.deferredMappingCudaArraySupported, cudaDevAttrDeferredMappingCudaArraySupported);
  copy(to.ipcEventSupported, cudaDevAttrIpcEventSupport);
  copy(to.clusterLaunch, cudaDevAttrClusterLaunch);
  copy(to.unifiedFunctionPointers, cudaDevAttrReserved129);  // the driver's name for it is UNIFIED_FUNCTION_POINTERS
#if CUDART_VERSION >= 13000
  copy(to.deviceNumaConfig, cudaDevAttrNumaConfig);
  copy(to.deviceNumaId, cudaDevAttrNumaId);
  copy(to.mpsEnabled, cudaDevAttrMpsEnabled);
  copy(to.hostNumaId, cudaDevAttrHostNumaId);
  copy(to.gpuPciDeviceID, cudaDevAttrGpuPciDeviceId);
  copy(to.gpuPciSubsystemID, cudaDevAttrGpuPciSubsystemId);
  copy(to.hostNumaMultinodeIpcSupported, cudaDevAttrHostNumaMultinodeIpcSupported);
#else
  copy(to.clockRate, cudaDevAttrClockRate);
  copy(to.memoryClockRate, cudaDevAttrMemoryClockRate);
  copy(to.computeMode, cudaDevAttrComputeMode);
  copy(to.deviceOverlap, cudaDevAttrGpuOverlap);
  copy(to.kernelExecTimeoutEnabled, cudaDevAttrKernelExecTimeout);
  copy(to.maxTexture1DLinear, cudaDevAttrMaxTexture1DLinearWidth);
  copy(to.singleToDoublePrecisionPerfRatio, cudaDevAttrSingleToDoublePrecisionPerfRatio);
#endif
}

}  // namespace

extern "C" cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return enter(__func__, [&](Session& session) {
    if (properties == nullptr) return cudaErrorInvalidValue;
    if (device != 0) return cudaErrorInvalidDevice;
    const devices::Identity identity = session.device().identity();
    *properties = {};
    identity.name.copy(properties->name, sizeof properties->name - 1);
    properties->uuid = identity.uuid;
    properties->totalGlobalMem = identity.memory_bytes;
    copy_attributes(session.device(), *properties);
    return cudaSuccess;
  });
}
