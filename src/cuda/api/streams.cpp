// Streams and waits. All work runs in the order issued, so a stream is only a handle that remembers its settings.
#include <cuda.h>

#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// All streams that are created with the same settings share one of these, which is never destroyed.
struct Stream {
  DeviceKind device = DeviceKind::sim;
  unsigned flags = cudaStreamDefault;
  int priority = 0;
  cudaStream_t handle = nullptr;
};

// Streams belong to the process, since a static variable of the user's may hold one from case to case.
std::deque<Stream>& streams_with_settings() {
  static auto* const streams = new std::deque<Stream>;
  return *streams;
}

Stream settings_of(cudaStream_t handle) {
  const std::deque<Stream>& streams = streams_with_settings();
  const auto found =
      std::find_if(streams.begin(), streams.end(), [&](const Stream& one) { return one.handle == handle; });
  return found != streams.end() ? *found : Stream{};
}

// A lower number is more urgent.
int greatest_priority(Device& device) {
  int greatest = -5;
  if (const auto real = WARPDIFF_REAL_DRIVER(device, cuCtxGetStreamPriorityRange)) real(nullptr, &greatest);
  return greatest;
}

cudaError_t create(const char* call, cudaStream_t* handle, unsigned flags, int priority) {
  return enter(call, [&](Session& session) {
    Device& device = session.device();
    if ((flags & ~cudaStreamNonBlocking) != 0) return cudaErrorInvalidValue;
    if (priority != 0) priority = std::clamp(priority, greatest_priority(device), 0);
    if (flags == cudaStreamDefault && priority == 0) return set_output(handle, device.stream_handle());
    const DeviceKind kind = device.state().device_kind;
    for (const Stream& known : streams_with_settings()) {
      if (known.device == kind && known.flags == flags && known.priority == priority) {
        return set_output(handle, known.handle);
      }
    }
    Stream& made = streams_with_settings().emplace_back(Stream{.device = kind, .flags = flags, .priority = priority});
    made.handle = reinterpret_cast<cudaStream_t>(&made);
    // The user may pass the stream to a library. It is a blocking stream whatever the flags say, so that the library's
    // work waits for warpdiff's.
    if (const auto real = WARPDIFF_REAL_DRIVER(device, cuStreamCreateWithPriority)) {
      if (const CUresult result = real(&made.handle, CU_STREAM_DEFAULT, priority); result != CUDA_SUCCESS) {
        streams_with_settings().pop_back();
        return from_driver(result);
      }
    }
    return set_output(handle, made.handle);
  });
}

}  // namespace

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create(__func__, stream, cudaStreamDefault, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return create(__func__, stream, flags, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return create(__func__, stream, flags, priority);
}

cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return enter(__func__, [&](Session& session) {
    set_output(least, 0);  // either may be null
    set_output(greatest, greatest_priority(session.device()));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return enter(__func__, [&](Session&) { return set_output(flags, settings_of(stream).flags); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaStreamGetFlags, _ptsz);

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return enter(__func__, [&](Session&) { return set_output(priority, settings_of(stream).priority); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaStreamGetPriority, _ptsz);

cudaError_t cudaStreamGetDevice(cudaStream_t /*stream*/, int* device) {
  return enter(__func__, [&](Session&) { return set_output(device, 0); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaStreamGetDevice, _ptsz);

// Beginning a capture is refused, so none is ever under way.
cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  return enter(__func__, [&](Session&) { return set_output(status, cudaStreamCaptureStatusNone); });
}
WARPDIFF_PER_THREAD_ALIAS(cudaStreamIsCapturing, _ptsz);

cudaError_t cudaDeviceSynchronize() { return synchronize(__func__); }

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return synchronize(__func__); }
WARPDIFF_PER_THREAD_ALIAS(cudaStreamSynchronize, _ptsz);

// This waits, so that its result is the same in every run.
cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) { return synchronize(__func__); }
WARPDIFF_PER_THREAD_ALIAS(cudaStreamQuery, _ptsz);

// These two call back at once, on the caller's thread.
cudaError_t cudaLaunchHostFunc(cudaStream_t /*stream*/, cudaHostFn_t function, void* data) {
  if (function == nullptr) return finish_call(__func__, cudaErrorInvalidValue);
  const cudaError_t status = synchronize(__func__);
  if (status == cudaSuccess) function(data);
  return status;
}
WARPDIFF_PER_THREAD_ALIAS(cudaLaunchHostFunc, _ptsz);

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  if (callback == nullptr || flags != 0) return finish_call(__func__, cudaErrorInvalidValue);
  const cudaError_t status = synchronize(__func__);
  callback(stream, status, data);
  return status;
}
WARPDIFF_PER_THREAD_ALIAS(cudaStreamAddCallback, _ptsz);

}  // extern "C"
