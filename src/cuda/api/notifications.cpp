// The driver's log and its notifications. A program may subscribe to both, and neither ever has anything to say:
// warpdiff checks arguments itself, and the only notification is for a device that is short of memory.
#include <array>
#include <fstream>

#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// The handles of callbacks. They belong to the process, and need no case. A target may leak one in every case, so only
// the latest that were unregistered are stored.
template <class Handle>
class CallbackHandles {
 public:
  Handle add() {
    const SessionLock lock;
    return reinterpret_cast<Handle>(++added_);
  }

  // Returns false if the handle is invalid.
  bool remove(Handle handle) {
    const SessionLock lock;
    const auto number = reinterpret_cast<std::uintptr_t>(handle);
    if (number == 0 || number > added_ || std::ranges::find(removed_, number) != removed_.end()) return false;
    removed_[removed_count_++ % removed_.size()] = number;
    return true;
  }

 private:
  std::uintptr_t added_ = 0;
  std::array<std::uintptr_t, 64> removed_{};
  std::size_t removed_count_ = 0;
};

constinit CallbackHandles<cudaAsyncCallbackHandle_t> notification_handles;
#if CUDART_VERSION >= 13000
constinit CallbackHandles<cudaLogsCallbackHandle> log_handles;
#endif

}  // namespace

extern "C" {

cudaError_t cudaDeviceRegisterAsyncNotification(int device, cudaAsyncCallback callback, void* /*data*/,
                                                cudaAsyncCallbackHandle_t* handle) {
  if (device != 0) return finish_call(__func__, cudaErrorInvalidDevice);
  if (callback == nullptr || handle == nullptr) return finish_call(__func__, cudaErrorInvalidValue);
  return set_output(handle, notification_handles.add());
}

cudaError_t cudaDeviceUnregisterAsyncNotification(int device, cudaAsyncCallbackHandle_t handle) {
  if (device != 0) return finish_call(__func__, cudaErrorInvalidDevice);
  return notification_handles.remove(handle) ? cudaSuccess : finish_call(__func__, cudaErrorInvalidValue);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaLogsRegisterCallback(cudaLogsCallback_t callback, void* /*data*/, cudaLogsCallbackHandle* handle) {
  if (callback == nullptr) return finish_call(__func__, cudaErrorInvalidValue);
  set_output(handle, log_handles.add());  // it may be null
  return cudaSuccess;
}

cudaError_t cudaLogsUnregisterCallback(cudaLogsCallbackHandle handle) {
  return log_handles.remove(handle) ? cudaSuccess : finish_call(__func__, cudaErrorInvalidValue);
}

cudaError_t cudaLogsCurrent(cudaLogIterator* end, unsigned /*flags*/) {
  return end != nullptr ? set_output(end, 0) : finish_call(__func__, cudaErrorInvalidValue);
}

cudaError_t cudaLogsDumpToFile(cudaLogIterator* /*from*/, const char* path, unsigned flags) {
  const bool is_dumped = path != nullptr && flags == 0 && std::ofstream(path, std::ios::app).is_open();
  return is_dumped ? cudaSuccess : finish_call(__func__, cudaErrorInvalidValue);
}

cudaError_t cudaLogsDumpToMemory(cudaLogIterator* /*from*/, char* text, size_t* size, unsigned flags) {
  if (text == nullptr || size == nullptr || flags != 0) return finish_call(__func__, cudaErrorInvalidValue);
  if (*size != 0) *text = '\0';
  return set_output(size, 0);
}
#endif

}  // extern "C"
