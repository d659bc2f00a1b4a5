// Questions about the device, and its settings. A case sees one device, number 0.
#include <cuda.h>

#include <bit>

#include "cuda/api/device_reset.hpp"
#include "cuda/api/entry.hpp"
#include "cuda/graphs/captures.hpp"
#include "cuda/session/forced_waits.hpp"
#include "devices/context_limits.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// These are stored so that the program can read them back. As in CUDA, they last as long as the process.
struct Settings {
  unsigned flags = cudaDeviceScheduleAuto;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  // Indexed by cudaLimit, and used only on the simulator.
  std::array<size_t, cudaLimitPersistingL2CacheSize + 1> limits{
      devices::ContextLimits().stack_bytes, 1 << 20, devices::ContextLimits().heap_bytes, 2, 2048, 64, 0};
};

constinit Settings settings;

cudaError_t check_device(const char* call, int device) {
  if (is_in_host_function) return refuse_in_host_function();
  if (device == 0 && std::string_view(call) == "cudaSetDevice") make_primary_context_current();
  return device == 0 ? cudaSuccess : finish_call(call, cudaErrorInvalidDevice);
}

// For a call that needs no case, and so only enters one to set the last error.
cudaError_t answer_without_case(const char* call, int* output, int value) {
  if (may_lack_context) note_runtime_call(call);
  if (output != nullptr) return set_output(output, value);
  return finish_call(call, cudaErrorInvalidValue);
}

cudaError_t set_device_flags(unsigned flags) {
  const bool is_valid = (flags & ~cudaDeviceMask) == 0 && std::popcount(flags & cudaDeviceScheduleMask) <= 1;
  if (!is_valid) return cudaErrorInvalidValue;
  forced_waits.are_for_all = (flags & cudaDeviceSyncMemops) != 0;
  if (forced_waits.are_for_all && Session::current() != nullptr)
    Session::current()->result().obstacles.shared_state = "it sets cudaDeviceSyncMemops";
  return set_output(&settings.flags, flags);
}

constexpr cudaError_t kUnknownLimit = CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorUnsupportedLimit;

// As an H100 rounds it.
size_t rounded_limit(cudaLimit limit, size_t value) {
  constexpr size_t kLeastHeap = 4 << 20;
  if (limit == cudaLimitStackSize) return align_up(value, 16);
  return limit == cudaLimitMallocHeapSize ? std::max<size_t>(align_up(value, 64 << 10), kLeastHeap) : value;
}

cudaError_t set_real_limit(Session& session, decltype(&cuCtxSetLimit) real, cudaLimit limit, size_t value) {
  // Skip a limit that has this value already. Some limits can be set only before the first kernel that needs them, and
  // a target sets them in every case.
  static auto& granted = *new std::map<cudaLimit, size_t>;
  if (const auto known = granted.find(limit); known != granted.end() && known->second == value) return cudaSuccess;
  session.synchronize();
  const CUresult result = real(static_cast<CUlimit>(limit), value);
  if (result == CUDA_SUCCESS) granted[limit] = value;
  return from_driver(result);
}

cudaError_t set_simulated_limit(const Session& session, cudaLimit limit, size_t value) {
  constexpr size_t kLargestFetch = 128;
  constexpr size_t kLargestCache = 128 << 20;
  if (limit >= settings.limits.size()) return kUnknownLimit;
  // A size that some real GPU may take is cut down to the simulated cache.
  if (limit == cudaLimitPersistingL2CacheSize && value <= kLargestCache)
    value = std::min<size_t>(value, session.device().attribute(cudaDevAttrMaxPersistingL2CacheSize));
  const bool is_invalid = (limit == cudaLimitStackSize && value >= devices::kLocalBytesLimit) ||
                          (limit == cudaLimitMaxL2FetchGranularity && value > kLargestFetch) ||
                          (limit == cudaLimitPersistingL2CacheSize && value > kLargestCache) ||
                          (limit == cudaLimitMallocHeapSize && session.device().state().heap.has_begun);
  return is_invalid ? cudaErrorInvalidValue : set_output(&settings.limits[limit], rounded_limit(limit, value));
}

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) { return answer_without_case(__func__, count, 1); }
cudaError_t cudaGetDevice(int* device) {
  return is_in_host_function ? refuse_in_host_function() : answer_without_case(__func__, device, 0);
}
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return answer_without_case(__func__, wanted != nullptr ? device : nullptr, 0);
}
cudaError_t cudaSetDevice(int device) { return check_device(__func__, device); }

// NOLINTNEXTLINE(readability-non-const-parameter)
cudaError_t cudaSetValidDevices(int* devices, int count) {
  if (count < 0 || count > 1 || (count == 1 && devices == nullptr)) return finish_call(__func__, cudaErrorInvalidValue);
  return check_device(__func__, count == 1 ? *devices : 0);
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  const cudaError_t status = check_device(__func__, device);
  if (status != cudaSuccess || (flags & cudaInitDeviceFlagsAreValid) == 0) return status;
  const SessionLock lock;
  return set_device_flags(device_flags) == cudaSuccess ? cudaSuccess : finish_call(__func__, cudaErrorInvalidValue);
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return device == 0 && peer == 0 ? answer_without_case(__func__, can, 0)
                                  : finish_call(__func__, cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return enter(__func__, [&](Session& session) {
    if (attribute <= 0 || attribute >= cudaDevAttrMax) return cudaErrorInvalidValue;
    return device == 0 ? set_output(value, session.device().attribute(attribute)) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaRuntimeGetVersion(int* version) { return answer_without_case(__func__, version, CUDART_VERSION); }

cudaError_t cudaDriverGetVersion(int* version) { return from_driver(cuDriverGetVersion(version)); }

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return enter(__func__, [&](Session&) { return set_device_flags(flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return enter(__func__, [&](Session&) { return set_output(flags, settings.flags | cudaDeviceMapHost); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache preference) {
  return enter(__func__, [&](Session&) {
    return preference <= cudaFuncCachePreferEqual ? set_output(&settings.cache, preference) : cudaErrorInvalidValue;
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* preference) {
  return enter(__func__, [&](Session&) { return set_output(preference, settings.cache); });
}

// Every GPU that CUDA still supports has banks of four bytes.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig /*preference*/) {
  return finish_call(__func__, cudaSuccess);
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* banks) {
  return enter(__func__, [&](Session&) { return set_output(banks, cudaSharedMemBankSizeFourByte); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return enter(__func__, [&](Session& session) {
    const auto real = WARPDIFF_REAL_DRIVER(session.device(), cuCtxSetLimit);
    const cudaError_t status =
        real != nullptr ? set_real_limit(session, real, limit, value) : set_simulated_limit(session, limit, value);
    if (status != cudaSuccess) return status;
    session.result().obstacles.has_changed_state = true;
    if (limit == cudaLimitStackSize) devices::context_limits.stack_bytes = rounded_limit(limit, value);
    if (limit == cudaLimitMallocHeapSize) devices::context_limits.heap_bytes = rounded_limit(limit, value);
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return enter(__func__, [&](Session& session) {
    if (const auto real = WARPDIFF_REAL_DRIVER(session.device(), cuCtxGetLimit)) {
      return from_driver(real(value, static_cast<CUlimit>(limit)));
    }
    return limit < settings.limits.size() ? set_output(value, settings.limits[limit]) : kUnknownLimit;
  });
}

// What stays in a cache changes no result.
cudaError_t cudaCtxResetPersistingL2Cache() { return finish_call(__func__, cudaSuccess); }

// This keeps the case's buffers and stream, and the CUDA context, which other cases share.
cudaError_t cudaDeviceReset() {
  return enter_cleanup(__func__, [](Session& session) {
    if (session.captures() != nullptr) session.captures()->drop_all();
    session.free_user_allocations();
    session.streams().destroy_all("cudaDeviceReset");
    reset_kernels(session);
    settings = {};
    forced_waits.are_for_all = false;
    // A GPU keeps its context, and so its limits.
    if (session.device().real_cuda() == nullptr) devices::context_limits = {};
    session.device().state().heap = {};
    return cudaSuccess;
  });
}

cudaError_t cudaProfilerStart() { return cudaSuccess; }
cudaError_t cudaProfilerStop() { return cudaSuccess; }

}  // extern "C"
