// Kernel launches.
#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// As `enter`, for a call that launches a kernel.
template <class Body>
cudaError_t enter_launch(const char* call, Body body) {
  const SessionLock lock;
  Session& session = current_session(call);
  session.note_launch_attempt();
  return session.call(call, body);
}

cudaError_t launch(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                   bool is_cooperative = false) {
  return enter_launch("a kernel launch", [&](Session& session) {
    return session.launch({.kernel = Registry::instance().find_kernel(function),
                           .grid = grid,
                           .block = block,
                           .dynamic_shared_bytes = shared_bytes,
                           .arguments = arguments,
                           .is_cooperative = is_cooperative});
  });
}

// Whether the attribute only affects overlap, priority or caching. It can then be ignored, since CUDA always allows
// kernels to run in order.
bool is_hint(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributePreferredSharedMemoryCarveout: return true;
    default: return false;
  }
}

}  // namespace

extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream_st* /*stream*/) {
  const SessionLock lock;
  current_session("a kernel launch")
      .configurations()
      .push_back({.grid = grid, .block = block, .dynamic_shared_bytes = shared_bytes});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  const SessionLock lock;
  std::vector<Launch>& configurations = current_session("a kernel launch").configurations();
  if (configurations.empty()) return cudaErrorMissingConfiguration;
  *grid = configurations.back().grid;
  *block = configurations.back().block;
  *shared_bytes = configurations.back().dynamic_shared_bytes;
  *static_cast<cudaStream_t*>(stream) = nullptr;
  configurations.pop_back();
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t /*stream*/) {
  return launch(kernel, grid, block, arguments, shared_bytes);
}
WARPDIFF_PER_THREAD_ALIAS(__cudaLaunchKernel, _ptsz);

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t /*stream*/) {
  return launch(function, grid, block, arguments, shared_bytes);
}
WARPDIFF_PER_THREAD_ALIAS(cudaLaunchKernel, _ptsz);

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t /*stream*/) {
  return launch(function, grid, block, arguments, shared_bytes, /*is_cooperative=*/true);
}
WARPDIFF_PER_THREAD_ALIAS(cudaLaunchCooperativeKernel, _ptsz);

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  bool is_cooperative = false;
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id == cudaLaunchAttributeCooperative) {
      is_cooperative = attribute.val.cooperative != 0;
    } else if (!is_hint(attribute)) {
      return enter_launch(__func__, [&](Session&) -> cudaError_t {
        throw warpdiff::Error("unsupported runtime call: cudaLaunchKernelExC with {}",
                              attribute.id == cudaLaunchAttributeClusterDimension
                                  ? "clusters"
                                  : fmt::format("attribute {}", static_cast<int>(attribute.id)));
      });
    }
  }
  return launch(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, is_cooperative);
}
WARPDIFF_PER_THREAD_ALIAS(cudaLaunchKernelExC, _ptsz);

}  // extern "C"
