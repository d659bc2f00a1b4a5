// The driver API's basic questions about the device, which programs ask beside the runtime's. The simulator answers
// them with no driver present.
#include <cuda.h>

#include "cuda/api/entry.hpp"
#include "cuda/api/unmodelled.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// The driver has no last error, so the result goes past the runtime's.
template <class Body>
CUresult ask(const char* call, CUdevice device, Body body) {
  cudaError_t result = cudaErrorInvalidDevice;
  const cudaError_t status = enter(call, [&](Session& session) {
    if (device == 0) result = body(session.device());
    return cudaSuccess;
  });
  return static_cast<CUresult>(status != cudaSuccess ? status : result);
}

template <class T>
CUresult reply(T* result, std::type_identity_t<T> value) {
  return static_cast<CUresult>(answer(result, value));
}

const char* error_name(CUresult error) {
  if (error == CUDA_SUCCESS) return "CUDA_SUCCESS";
#define WARPDIFF_CUDA_ERROR(name) \
  if (error == (name)) return #name;
#include "driver_errors.inc"
#undef WARPDIFF_CUDA_ERROR
  return nullptr;
}

void* modelled_function(std::string_view name) {
#define WARPDIFF_OFFER(function) \
  if (name == #function) return reinterpret_cast<void*>(&(function))
  WARPDIFF_OFFER(cuInit);
  WARPDIFF_OFFER(cuDriverGetVersion);
  WARPDIFF_OFFER(cuDeviceGet);
  WARPDIFF_OFFER(cuDeviceGetCount);
  WARPDIFF_OFFER(cuDeviceGetName);
  WARPDIFF_OFFER(cuDeviceGetUuid);
  WARPDIFF_OFFER(cuDeviceGetAttribute);
  WARPDIFF_OFFER(cuDeviceTotalMem);
  WARPDIFF_OFFER(cuCtxGetDevice);
  WARPDIFF_OFFER(cuCtxGetCurrent);
  WARPDIFF_OFFER(cuGetErrorName);
  WARPDIFF_OFFER(cuGetErrorString);
#undef WARPDIFF_OFFER
  return nullptr;
}

}  // namespace

extern "C" {

CUresult cuInit(unsigned flags) { return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }
CUresult cuDeviceGetCount(int* count) { return reply(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return ordinal == 0 ? reply(device, 0) : CUDA_ERROR_INVALID_DEVICE;
}
CUresult cuCtxGetDevice(CUdevice* device) { return reply(device, 0); }
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext /*context*/) { return reply(device, 0); }

CUresult cuDriverGetVersion(int* version) {
  return ask(__func__, 0, [&](Device& device) {
    const auto real = WARPDIFF_REAL_DRIVER(device, cuDriverGetVersion);
    return real != nullptr ? from_driver(real(version)) : answer(version, CUDA_VERSION);
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice which) {
  return ask(__func__, which, [&](Device& device) {
    if (name == nullptr || size <= 0) return cudaErrorInvalidValue;
    name[device.identity().name.copy(name, size - 1)] = '\0';
    return cudaSuccess;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice which) {
  return ask(__func__, which, [&](Device& device) { return answer(uuid, device.identity().uuid); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice which) {
  return ask(__func__, which, [&](Device& device) { return answer(bytes, device.identity().memory_bytes); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice which) {
  return ask(__func__, which, [&](Device& device) {
    if (const auto real = WARPDIFF_REAL_DRIVER(device, cuDeviceGetAttribute))
      return from_driver(real(value, attribute, 0));
    if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX) return cudaErrorInvalidValue;
    return answer(value, device.attribute(static_cast<cudaDeviceAttr>(attribute)));  // numbered alike
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return ask(__func__, 0, [&](Device& device) {
    const auto real = WARPDIFF_REAL_DRIVER(device, cuCtxGetCurrent);
    return real != nullptr ? from_driver(real(context)) : answer(context, reinterpret_cast<CUcontext>(&device));
  });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  const CUresult result = reply(name, error_name(error));
  return error_name(error) != nullptr ? result : CUDA_ERROR_INVALID_VALUE;
}

// Error paths call it, so it works in a case that has stopped. Only the real driver has descriptions.
CUresult cuGetErrorString(CUresult error, const char** text) {
  const SessionLock lock;
  Session* session = Session::current();
  const auto real = session != nullptr ? WARPDIFF_REAL_DRIVER(session->device(), cuGetErrorString) : nullptr;
  if (real != nullptr) return real(error, text);
  return error == CUDA_SUCCESS ? reply(text, "no error") : cuGetErrorName(error, text);
}

// Libraries look up many functions that they never call, so on the simulator it is the call that is refused.
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* found) {
  return ask(__func__, 0, [&](Device& device) {
    if (name == nullptr || function == nullptr) return cudaErrorInvalidValue;
    *function = modelled_function(name);
    if (*function == nullptr && WARPDIFF_REAL_DRIVER(device, cuGetProcAddress) != nullptr) {
      const auto real =
          reinterpret_cast<decltype(&cuGetProcAddress)>(Session::current()->forward("cuGetProcAddress_v2"));
      return from_driver(real(name, function, version, flags, found));
    }
    if (*function == nullptr) *function = driver_stub(name);
    answer(found, *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return cudaSuccess;
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags, cudaDriverEntryPointQueryResult* found) {
  CUdriverProcAddressQueryResult result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  const CUresult status = cuGetProcAddress(name, function, static_cast<int>(version), flags, &result);
  answer(found, static_cast<cudaDriverEntryPointQueryResult>(result));  // may be null
  return fail(__func__, from_driver(status));
}
WARPDIFF_PER_THREAD_ALIAS(cudaGetDriverEntryPointByVersion, _ptsz);

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, found);
}

cudaError_t cudaGetDriverEntryPoint_ptsz(const char* name, void** function, unsigned long long flags,
                                         cudaDriverEntryPointQueryResult* found) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, found);
}

}  // extern "C"
