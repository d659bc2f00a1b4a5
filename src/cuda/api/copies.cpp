// Copying and filling. Work runs in the order issued, so the asynchronous forms ignore their stream.
#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

extern "C" {

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return enter(__func__, [&](Session& session) { return session.copy("cudaMemcpy", to, from, size, kind); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpy, _ptds);

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  return cudaMemcpy(to, from, size, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyAsync, _ptsz);

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  if (to_device != 0 || from_device != 0) return finish_call(__func__, cudaErrorInvalidDevice);
  return cudaMemcpy(to, from, size, cudaMemcpyDeviceToDevice);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t size,
                                cudaStream_t /*stream*/) {
  return cudaMemcpyPeer(to, to_device, from, from_device, size);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return enter(__func__, [&](Session& session) {
    return session.copy_rows(to, {.width = width, .count = height, .pitch = to_pitch}, from,
                             {.width = width, .count = height, .pitch = from_pitch}, kind);
  });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpy2D, _ptds);

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpy2DAsync, _ptsz);

cudaError_t cudaMemset(void* to, int byte, size_t size) {
  return enter(__func__, [&](Session& session) { return session.fill("cudaMemset", to, byte, {.width = size}); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemset, _ptds);

cudaError_t cudaMemsetAsync(void* to, int byte, size_t size, cudaStream_t /*stream*/) {
  return cudaMemset(to, byte, size);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemsetAsync, _ptsz);

cudaError_t cudaMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height) {
  return enter(__func__, [&](Session& session) {
    return session.fill("cudaMemset2D", to, byte, {.width = width, .count = height, .pitch = pitch});
  });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemset2D, _ptds);

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t /*stream*/) {
  return cudaMemset2D(to, pitch, byte, width, height);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemset2DAsync, _ptsz);

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset, cudaMemcpyKind kind) {
  return enter(__func__, [&](Session& session) { return session.copy_to_symbol(symbol, from, size, offset, kind); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyToSymbol, _ptds);

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t /*stream*/) {
  return cudaMemcpyToSymbol(symbol, from, size, offset, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyToSymbolAsync, _ptsz);

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  return enter(__func__, [&](Session& session) { return session.copy_from_symbol(to, symbol, size, offset, kind); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyFromSymbol, _ptds);

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t /*stream*/) {
  return cudaMemcpyFromSymbol(to, symbol, size, offset, kind);
}
WARPDIFF_PER_THREAD_ALIAS(cudaMemcpyFromSymbolAsync, _ptsz);

}  // extern "C"
