// The calls that make, choose and end contexts, and those for a context's settings.
#include <bit>

#include "cuda/driver/contexts.hpp"
#include "cuda/driver/twins.hpp"
#include "cuda/modules/library.hpp"
#include "cuda/streams/handles.hpp"

namespace warpdiff::cuda_api {
namespace {

// Runs `body(contexts)`.
template <class Body>
CUresult with_contexts(const char* call, Body body) {
  return as_driver_call(call, Needs::no_case, [&] { return body(Contexts::instance()); });
}

// Runs `body(context)` if the context can be used. A null handle stands for the current one.
template <class Body>
CUresult with_live_context(const char* call, CUcontext handle, Body body) {
  return with_contexts(call, [&](Contexts& contexts) -> CUresult {
    const ContextId context = handle != nullptr ? contexts.id_of(handle).value_or(ContextId::none) : current_context();
    const CUresult problem = contexts.check(context);
    return problem != CUDA_SUCCESS ? problem : to_driver(body(context));
  });
}

CUresult check_context_flags(unsigned flags) {
  if ((flags & ~CU_CTX_FLAGS_MASK) != 0 || std::popcount(flags & CU_CTX_SCHED_MASK) > 1)
    return CUDA_ERROR_INVALID_VALUE;
  if ((flags & CU_CTX_SYNC_MEMOPS) == 0) return CUDA_SUCCESS;
  return enter_driver("a context with CU_CTX_SYNC_MEMOPS", [](Session&) -> CUresult {
    throw Error("unsupported: a context with CU_CTX_SYNC_MEMOPS, which changes when copies wait");
  });
}

// The runtime keeps those of the primary context.
CUresult set_context_flags(ContextId context, unsigned flags) {
  if (const CUresult problem = check_context_flags(flags); problem != CUDA_SUCCESS) return problem;
  if (Contexts::Created* created = Contexts::instance().find(context)) return set_driver_result(&created->flags, flags);
  return to_driver(cudaSetDeviceFlags(flags & ~CU_CTX_COREDUMP_ENABLE));
}

unsigned flags_of_context(ContextId context) {
  if (const Contexts::Created* created = Contexts::instance().find(context)) return created->flags;
  unsigned flags = 0;
  if (Session::current() != nullptr) cudaGetDeviceFlags(&flags);
  return flags & ~cudaDeviceMapHost;  // which the runtime adds
}

// Call it when a context begins while another exists.
void note_several_contexts() {
  if (Session::current() == nullptr) return;
  Session::current()->result().note_unchecked(
      "contexts",
      "several contexts existed at once, and under warpdiff they share their memory and their default streams: "
      "using one context's work or memory from another was not checked");
}

CUresult create_context(CUcontext* handle, const CUctxCreateParams* params, unsigned flags, CUdevice device) {
  return with_contexts("cuCtxCreate", [&](Contexts& contexts) {
    if (handle == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
    if (const CUresult problem = check_context_flags(flags); problem != CUDA_SUCCESS) return problem;
    // As on a GPU without the Multi-Process Service, and without graphics.
    if (params != nullptr && params->execAffinityParams != nullptr && params->numExecAffinityParams != 0)
      return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    if (params != nullptr && params->cigParams != nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    if (contexts.has_created_any() || driver_state.is_primary_active) note_several_contexts();
    ContextStack& stack = context_stack();
    stack.push(contexts.create(flags));
    return set_driver_result(handle, contexts.handle_of(stack.top()));
  });
}

CUresult create_plain_context(CUcontext* handle, unsigned flags, CUdevice device) {
  return create_context(handle, nullptr, flags, device);
}

CUresult create_context_with_affinity(CUcontext* handle, CUexecAffinityParam* affinities, int count, unsigned flags,
                                      CUdevice device) {
  const CUctxCreateParams params{.execAffinityParams = affinities, .numExecAffinityParams = count};
  return create_context(handle, &params, flags, device);
}

// The runtime's calls may have released it already.
void release_with_context(const Session& session, void* handle, const Contexts::Resource& resource) {
  if (resource.release) return resource.release();
  if (resource.kind == Contexts::Resource::Kind::stream) {
    auto* stream = static_cast<cudaStream_t>(handle);
    if (Handles::instance().streams.find(stream) != nullptr) cudaStreamDestroy(stream);
  } else if (resource.kind == Contexts::Resource::Kind::event) {
    auto* event = static_cast<cudaEvent_t>(handle);
    if (Handles::instance().events.find(event) != nullptr) cudaEventDestroy(event);
  } else if (const Allocation* memory = session.allocation_at(handle);
             memory != nullptr && memory->name == resource.name) {
    const auto release_of_host = memory->kind == MemoryKind::pinned ? cudaFreeHost : cudaHostUnregister;
    const bool is_of_host = memory->kind == MemoryKind::pinned || memory->kind == MemoryKind::registered;
    (is_of_host ? release_of_host : cudaFree)(handle);
  }
}

// Its memory stays while a created context exists, since the runtime's reset would free that context's too.
CUresult reset_primary_context(const Contexts& contexts) {
  const bool was_active = driver_state.is_primary_active.exchange(false);
  return was_active && !contexts.has_created_any() ? to_driver(cudaDeviceReset()) : CUDA_SUCCESS;
}

// Runs `body(contexts)` if the device exists.
template <class Body>
CUresult with_primary_context(const char* call, CUdevice device, Body body) {
  return with_contexts(call,
                       [&](Contexts& contexts) { return device == 0 ? body(contexts) : CUDA_ERROR_INVALID_DEVICE; });
}

CUresult push_context(Contexts& contexts, CUcontext handle, bool replaces_top) {
  const std::optional<ContextId> context = contexts.id_of(handle);
  if (!context) return CUDA_ERROR_INVALID_CONTEXT;
  if (*context > ContextId::primary && contexts.find(*context) == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (replaces_top) leave_context();
  context_stack().push(*context);
  return CUDA_SUCCESS;
}

CUresult device_of_context(CUdevice* device, CUcontext handle) {
  return with_live_context("cuCtxGetDevice", handle, [&](ContextId) { return set_output(device, 0); });
}

CUresult synchronize_context(CUcontext handle) {
  return with_live_context("cuCtxSynchronize", handle, [](ContextId) {
    if (Session::current() == nullptr) session_of_next_case("cuCtxSynchronize");
    return cudaDeviceSynchronize();
  });
}

// `answer` is what a GPU gives for a peer that is another context on the same device.
CUresult refuse_peer_context(const char* call, CUcontext peer, CUresult answer) {
  return with_live_context(call, nullptr, [&](ContextId context) {
    const ContextId other = Contexts::instance().id_of(peer).value_or(ContextId::none);
    return other != context && Contexts::instance().check(other) == CUDA_SUCCESS ? answer : CUDA_ERROR_INVALID_CONTEXT;
  });
}

}  // namespace

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return with_primary_context("cuDevicePrimaryCtxRetain", device, [&](Contexts& contexts) {
    if (handle == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (!driver_state.is_primary_active.exchange(true) && contexts.has_created_any()) note_several_contexts();
    ++contexts.primary_retains();
    return set_driver_result(handle, contexts.handle_of(ContextId::primary));
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return with_primary_context("cuDevicePrimaryCtxRelease", device, [](Contexts& contexts) {
    std::uint64_t& retains = contexts.primary_retains();
    if (retains == 0 && !driver_state.is_primary_held_by_runtime.exchange(false)) return CUDA_ERROR_INVALID_CONTEXT;
    if (retains != 0) --retains;
    return retains == 0 && !driver_state.is_primary_held_by_runtime ? reset_primary_context(contexts) : CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return with_primary_context("cuDevicePrimaryCtxReset", device, reset_primary_context);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return through_runtime("cuDevicePrimaryCtxSetFlags", [&] {
    return device == 0 ? set_context_flags(ContextId::primary, flags) : CUDA_ERROR_INVALID_DEVICE;
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return with_primary_context("cuDevicePrimaryCtxGetState", device, [&](Contexts&) {
    const CUresult result = set_driver_result(flags, flags_of_context(ContextId::primary));
    return result != CUDA_SUCCESS ? result : set_driver_result(is_active, driver_state.is_primary_active ? 1 : 0);
  });
}

WARPDIFF_DEFINE_AS(cuCtxCreate_v2, create_plain_context);
WARPDIFF_DEFINE_AS(cuCtxCreate_v3, create_context_with_affinity);
WARPDIFF_DEFINE_AS(cuCtxCreate_v4, create_context);

CUresult cuCtxDestroy(CUcontext handle) {
  return with_contexts("cuCtxDestroy", [&](Contexts& contexts) {
    if (handle == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const std::optional<ContextId> context = contexts.id_of(handle);
    if (!context || contexts.find(*context) == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (context_stack().top() == *context) pop_context();
    Library::unload_modules_of(Session::current(), *context);
    for (const auto& [owned, resource] : contexts.destroy(*context)) {
      if (Session::current() != nullptr) release_with_context(*Session::current(), owned, resource);
    }
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return with_contexts("cuCtxPushCurrent", [&](Contexts& contexts) {
    return handle != nullptr ? push_context(contexts, handle, /*replaces_top=*/false) : CUDA_ERROR_INVALID_VALUE;
  });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
  return with_contexts("cuCtxPopCurrent", [&](Contexts& contexts) {
    const ContextId context = current_context();
    set_output(handle, contexts.handle_of(context));  // it may be null
    pop_context();
    return context != ContextId::none ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return with_contexts("cuCtxSetCurrent", [&](Contexts& contexts) {
    if (handle != nullptr) return push_context(contexts, handle, /*replaces_top=*/true);
    pop_context();
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return with_contexts("cuCtxGetCurrent",
                       [&](Contexts& contexts) { return set_output(handle, contexts.handle_of(current_context())); });
}

// The first versions of these have the same parameters, and programs that look functions up by name ask for them.
WARPDIFF_DEFINE_AS(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2);
WARPDIFF_DEFINE_AS(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2);
WARPDIFF_DEFINE_AS(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags_v2);
WARPDIFF_DEFINE_AS(cuCtxDestroy, cuCtxDestroy_v2);
WARPDIFF_DEFINE_AS(cuCtxPushCurrent, cuCtxPushCurrent_v2);
WARPDIFF_DEFINE_AS(cuCtxPopCurrent, cuCtxPopCurrent_v2);

CUresult cuCtxGetDevice(CUdevice* device) { return device_of_context(device, nullptr); }
WARPDIFF_DEFINE_AS(cuCtxGetDevice_v2, device_of_context);

CUresult cuCtxSynchronize() { return synchronize_context(nullptr); }
WARPDIFF_DEFINE_AS(cuCtxSynchronize_v2, synchronize_context);

CUresult cuCtxGetFlags(unsigned* flags) {
  return with_live_context("cuCtxGetFlags", nullptr, [&](ContextId context) {
    return set_output(flags, flags_of_context(context) | (context == ContextId::primary ? CU_CTX_MAP_HOST : 0));
  });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return through_runtime("cuCtxSetFlags", [&] { return set_context_flags(current_context(), flags); });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return with_live_context("cuCtxGetId", handle,
                           [&](ContextId context) { return set_output(id, static_cast<unsigned long long>(context)); });
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  constexpr unsigned kLastIncompatibleVersion = 3020;
  return with_live_context("cuCtxGetApiVersion", handle,
                           [&](ContextId) { return set_output(version, kLastIncompatibleVersion); });
}

CUresult cuCtxGetExecAffinity(CUexecAffinityParam* affinity, CUexecAffinityType type) {
  return enter_driver("cuCtxGetExecAffinity", [&](Session& session) {
    if (type != CU_EXEC_AFFINITY_TYPE_SM_COUNT) return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    const unsigned count = session.device().attribute(cudaDevAttrMultiProcessorCount);
    return set_driver_result(affinity, {.type = type, .param = {.smCount = {count}}});
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return refuse_peer_context("cuCtxEnablePeerAccess", peer,
                             flags == 0 ? CUDA_ERROR_PEER_ACCESS_UNSUPPORTED : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return refuse_peer_context("cuCtxDisablePeerAccess", peer, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

WARPDIFF_TWIN(cuCtxGetLimit, cudaDeviceGetLimit);
WARPDIFF_TWIN(cuCtxSetLimit, cudaDeviceSetLimit);
WARPDIFF_TWIN(cuCtxGetCacheConfig, cudaDeviceGetCacheConfig);
WARPDIFF_TWIN(cuCtxSetCacheConfig, cudaDeviceSetCacheConfig);
WARPDIFF_TWIN(cuCtxGetStreamPriorityRange, cudaDeviceGetStreamPriorityRange);
WARPDIFF_TWIN(cuCtxResetPersistingL2Cache, cudaCtxResetPersistingL2Cache);

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
CUresult cuCtxGetSharedMemConfig(CUsharedconfig* banks) {
  return through_runtime(__func__,
                         [&] { return cudaDeviceGetSharedMemConfig(as_runtime<cudaSharedMemConfig*>(banks)); });
}
CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks) {
  return through_runtime(__func__,
                         [&] { return cudaDeviceSetSharedMemConfig(as_runtime<cudaSharedMemConfig>(banks)); });
}
#pragma GCC diagnostic pop

}  // extern "C"
}  // namespace warpdiff::cuda_api
