// The figures are those of the CUDA C++ Programming Guide, "Compute Capabilities".
#include "devices/sim/attributes.hpp"

#include "devices/sim/decode/op.hpp"
#include "results/commands/launch.hpp"

namespace warpdiff::sim {
namespace {

int reserved_shared_bytes(unsigned architecture) { return architecture >= 80 ? 1 << 10 : 0; }

int max_shared_bytes(unsigned architecture) {
  if (architecture == 80 || architecture == 87) return 163 << 10;
  if (architecture < 80) return 64 << 10;
  return (architecture >= 90 && architecture < 120 ? 227 : 99) << 10;
}

}  // namespace

int simulated_attribute(cudaDeviceAttr which, unsigned architecture) {
  switch (which) {
    case cudaDevAttrComputeCapabilityMajor: return static_cast<int>(architecture / 10);
    case cudaDevAttrComputeCapabilityMinor: return static_cast<int>(architecture % 10);
    case cudaDevAttrMultiProcessorCount: return kMultiprocessors;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return 2 * devices::kMaxBlockThreads;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return 32;
    case cudaDevAttrWarpSize: return kWarpSize;
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: return devices::kMaxBlockThreads;
    case cudaDevAttrMaxBlockDimZ: return 64;
    case cudaDevAttrMaxPitch:
    case cudaDevAttrMaxGridDimX: return INT32_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return 65535;

    case cudaDevAttrMaxSharedMemoryPerBlock: return devices::kDefaultSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return max_shared_bytes(architecture);
    case cudaDevAttrReservedSharedMemoryPerBlock: return reserved_shared_bytes(architecture);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return max_shared_bytes(architecture) + reserved_shared_bytes(architecture);
    case cudaDevAttrTotalConstantMemory:
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: return 64 << 10;
    case cudaDevAttrL2CacheSize: return 4 << 20;

    // Not zero, because programs divide by these.
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return 1'000'000;  // in kHz
    case cudaDevAttrGlobalMemoryBusWidth: return 256;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    case cudaDevAttrTextureAlignment:
    case cudaDevAttrSurfaceAlignment: return 512;
    case cudaDevAttrTexturePitchAlignment: return 32;

    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrMemoryPoolsSupported:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrAsyncEngineCount:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrMemSyncDomainCount: return 1;

    case cudaDevAttrNumaId:
    case cudaDevAttrHostNumaId: return -1;

    // No textures, surfaces, clusters, peers, interoperability or access to pageable memory; the default compute mode.
    default: return 0;
  }
}

}  // namespace warpdiff::sim
