// Errors, and questions about the device. A case sees one device, number 0.
#include <cuda_runtime_api.h>

#include "runtime/session.hpp"

using namespace warpdiff::runtime;

namespace {

cudaError_t answer(int* result, int value) {
  if (result == nullptr) return cudaErrorInvalidValue;
  *result = value;
  return cudaSuccess;
}

cudaError_t last_error(bool reset) {
  const Turn turn("cudaGetLastError");
  return Session::current() != nullptr ? Session::current()->last_error(reset) : cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return last_error(/*reset=*/true); }
cudaError_t cudaPeekAtLastError() { return last_error(/*reset=*/false); }

const char* cudaGetErrorName(cudaError_t error) {
  if (error == cudaSuccess) return "cudaSuccess";
#define WARPDIFF_CUDA_ERROR(name) \
  if (error == (name)) return #name;
#include "cuda_errors.inc"
#undef WARPDIFF_CUDA_ERROR
  return "unrecognized error code";
}

// The real descriptions live in the CUDA library, which the simulator runs without.
const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaSuccess ? "no error" : cudaGetErrorName(error);
}

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* device) { return answer(device, 0); }

cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : enter(__func__, [](Session&) { return cudaErrorInvalidDevice; });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return enter(__func__, [&](Session& session) {
    return device == 0 ? answer(value, session.device().attribute(attribute)) : cudaErrorInvalidDevice;
  });
}

// The one call that returns a struct, which the stubs for unmodelled calls cannot refuse.
cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

}  // extern "C"
