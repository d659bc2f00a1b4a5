// Launches, streams and waits.
#include <cuda_runtime_api.h>

#include "runtime/session.hpp"

using namespace warpdiff::runtime;

namespace {

cudaError_t launch(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes) {
  return enter("a kernel launch", [&](Session& session) {
    return session.launch({Registry::instance().find_kernel(function), grid, block, shared_bytes, arguments});
  });
}

cudaError_t synchronize(const char* call) {
  return enter(call, [](Session& session) {
    session.device().synchronize();
    return cudaSuccess;
  });
}

cudaError_t create_stream(const char* call, cudaStream_t* stream) {
  return enter(call, [&](Session& session) {
    *stream = session.device().stream();
    return cudaSuccess;
  });
}

}  // namespace

extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream_st* /*stream*/) {
  const Turn turn(__func__);
  current_session("a kernel launch").configurations().push_back({nullptr, grid, block, shared_bytes, nullptr});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void* stream) {
  const Turn turn(__func__);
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

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  // These only let kernels overlap or jump a queue, and running in order is always allowed.
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    if (attribute.id == cudaLaunchAttributeIgnore || attribute.id == cudaLaunchAttributePriority ||
        attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization) {
      continue;
    }
    return enter(__func__, [&](Session&) -> cudaError_t {
      throw warpdiff::Error("unsupported runtime call: cudaLaunchKernelExC with attribute {}",
                            static_cast<int>(attribute.id));
    });
  }
  return launch(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes);
}
WARPDIFF_PER_THREAD_ALIAS(cudaLaunchKernelExC, _ptsz);

cudaError_t cudaDeviceSynchronize() { return synchronize(__func__); }

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return synchronize(__func__); }
WARPDIFF_PER_THREAD_ALIAS(cudaStreamSynchronize, _ptsz);

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create_stream(__func__, stream); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return create_stream(__func__, stream);
}

// The one stream behind them all is never destroyed.
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

}  // extern "C"
