// What the runtime's calls on a library and the driver's calls on a library or a module share. The runtime's errors
// have the same numbers as the driver's.
#pragma once

#include "cuda/modules/library.hpp"

namespace warpdiff::cuda_api {

inline CUresult unload_library(Session& session, const void* handle) {
  Library* library = Library::find(handle);
  return library != nullptr ? library->unload_library(session) : CUDA_ERROR_INVALID_HANDLE;
}

// `Handle` is a cudaKernel_t, a CUkernel or a CUfunction.
template <class Handle>
CUresult get_library_kernel(Handle* kernel, const void* handle, const char* name) {
  const Library* library = Library::find(handle);
  if (library == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (kernel == nullptr || name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  Kernel* found = library->find_kernel(name);
  if (found == nullptr) return CUDA_ERROR_NOT_FOUND;
  *kernel = reinterpret_cast<Handle>(found);
  return CUDA_SUCCESS;
}

inline CUresult count_library_kernels(unsigned* count, const void* handle) {
  const Library* library = Library::find(handle);
  if (library == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (count == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *count = library->kernels().size();
  return CUDA_SUCCESS;
}

template <class Handle>
CUresult list_library_kernels(Handle* kernels, unsigned most, const void* handle) {
  const Library* library = Library::find(handle);
  if (library == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (kernels == nullptr) return CUDA_ERROR_INVALID_VALUE;
  for (std::size_t index = 0; index < std::min<std::size_t>(most, library->kernels().size()); ++index)
    kernels[index] = reinterpret_cast<Handle>(library->kernels()[index]);
  return CUDA_SUCCESS;
}

// `Pointer` is a void* or a CUdeviceptr. One of the two outputs may be null.
template <class Pointer>
CUresult get_library_variable(Session& session, Pointer* pointer, std::size_t* size, const void* handle,
                              const char* name, bool must_be_managed = false) {
  Library* library = Library::find(handle);
  if (library == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (name == nullptr || (pointer == nullptr && size == nullptr)) return CUDA_ERROR_INVALID_VALUE;
  const Symbol* variable = library->find_variable(name);
  if (variable == nullptr && library->find_kernel(name) != nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (variable == nullptr || (must_be_managed && !variable->is_managed)) return CUDA_ERROR_NOT_FOUND;
  if (pointer != nullptr) *pointer = std::bit_cast<Pointer>(library->expose(session, *variable));
  if (size != nullptr) *size = variable->size;
  return CUDA_SUCCESS;
}

// PTX that declares a unified function does not parse, so a library with PTX has none.
inline CUresult get_unified_function(const char* call, void** function, const void* handle, const char* name) {
  const Library* library = Library::find(handle);
  if (library == nullptr) return CUDA_ERROR_INVALID_HANDLE;
  if (function == nullptr || name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (!library->has_ptx()) throw Error("unsupported: {} on a library without PTX", call);
  return CUDA_ERROR_INVALID_VALUE;
}

}  // namespace warpdiff::cuda_api
