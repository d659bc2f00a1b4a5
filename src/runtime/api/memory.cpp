// Allocating, copying and filling. Work runs in the order issued, so the asynchronous forms ignore their stream.
#include <cuda_runtime_api.h>

#include "runtime/session.hpp"

using namespace warpdiff::runtime;

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t size) {
  return enter(__func__, [&](Session& session) { return session.allocate_for_user(pointer, size); });
}

cudaError_t cudaFree(void* pointer) {
  const Turn turn(__func__);
  Session* session = Session::current();
  if (session == nullptr) return cudaSuccess;  // a static destructor, as the process ends
  if (!session->outcome().stopped) return session->call(__func__, [&](Session&) { return session->free(pointer); });
  // Destructors run on as a stopped case unwinds. They must neither leak nor see an error, which some die of.
  try {
    session->free(pointer);
  } catch (const warpdiff::Error& failure) {
    session->outcome().give_up(failure.what());
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return enter(__func__, [&](Session& session) { return session.copy("cudaMemcpy", to, from, size, kind); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpy, _ptds);

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  return cudaMemcpy(to, from, size, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyAsync, _ptsz);

cudaError_t cudaMemset(void* to, int byte, size_t size) {
  return enter(__func__, [&](Session& session) { return session.fill(to, byte, size); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemset, _ptds);

cudaError_t cudaMemsetAsync(void* to, int byte, size_t size, cudaStream_t /*stream*/) {
  return cudaMemset(to, byte, size);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemsetAsync, _ptsz);

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind /*kind*/) {
  return enter(__func__, [&](Session& session) { return session.copy_to_symbol(symbol, from, size, offset); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyToSymbol, _ptds);

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  return cudaMemcpyToSymbol(symbol, from, size, offset, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyToSymbolAsync, _ptsz);

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind /*kind*/) {
  return enter(__func__, [&](Session& session) { return session.copy_from_symbol(to, symbol, size, offset); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyFromSymbol, _ptds);

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t /*stream*/) {
  return cudaMemcpyFromSymbol(to, symbol, size, offset, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyFromSymbolAsync, _ptsz);

}  // extern "C"
