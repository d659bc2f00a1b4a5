// The hooks through which nvcc's generated code announces device code (crt/host_runtime.h). They run before main.
#include <cuda_runtime_api.h>

#include "cuda/modules/registry.hpp"

using warpdiff::cuda_api::Registry;
using warpdiff::ptx::FatBinary;

namespace {

FatBinary* binary_of(void** handle) { return reinterpret_cast<FatBinary*>(handle); }

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  return reinterpret_cast<void**>(&Registry::instance().add_binary(wrapper));
}

// Modules load when first needed and stay until the process ends, so these have nothing to do.
void __cudaRegisterFatBinaryEnd(void** /*handle*/) {}
void __cudaUnregisterFatBinary(void** /*handle*/) {}

void __cudaRegisterFunction(void** handle, const char* host_function, char* /*device_function*/, const char* name,
                            int /*thread_limit*/, uint3* /*thread*/, uint3* /*block*/, dim3* /*block_size*/,
                            dim3* /*grid_size*/, int* /*warp_size*/) {
  Registry::instance().add_kernel(host_function, {.binary = binary_of(handle), .name = name});
}

void __cudaRegisterVar(void** handle, char* host_variable, char* /*device_address*/, const char* name,
                       int /*is_extern*/, size_t size, int /*is_constant*/, int /*is_global*/) {
  Registry::instance().add_symbol(host_variable, {.binary = binary_of(handle), .name = name, .size = size});
}

void __cudaRegisterManagedVar(void** handle, void** host_pointer, char* /*device_address*/, const char* name,
                              int /*is_extern*/, size_t size, int /*is_constant*/, int /*is_global*/) {
  Registry::instance().add_managed(host_pointer,
                                   {.binary = binary_of(handle), .name = name, .size = size, .is_managed = true});
}

cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_function) {
  *kernel = reinterpret_cast<cudaKernel_t>(Registry::instance().find_kernel(host_function));
  return *kernel != nullptr ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

}  // extern "C"
