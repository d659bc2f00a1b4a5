// Streams, the host's waits for them, and host functions.
#include <cuda.h>

#include "cuda/api/entry.hpp"
#include "cuda/api/launch_attributes.hpp"
#include "cuda/graphs/case_graphs.hpp"
#include "cuda/streams/handles.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// A lower number is more urgent.
int greatest_priority(Device& device) {
  int greatest = -5;
  if (const auto real = WARPDIFF_REAL_DRIVER(device, cuCtxGetStreamPriorityRange)) real(nullptr, &greatest);
  return greatest;
}

int clamp_priority(Device& device, int priority) {
  return priority >= 0 ? 0 : std::max(priority, greatest_priority(device));
}

cudaError_t create(const char* call, cudaStream_t* handle, unsigned flags, int priority) {
  return enter(call, [&](Session& session) {
    if (handle == nullptr || (flags & ~cudaStreamNonBlocking) != 0) return cudaErrorInvalidValue;
    return set_output(handle, session.streams().create_stream(flags, clamp_priority(session.device(), priority)));
  });
}

// NVIDIA's runtime refuses some questions about a stream that is capturing.
enum class InCapture : std::uint8_t { allowed, refused };

// Runs `body(session, object)` on the settings of a stream.
template <class Body>
cudaError_t with_settings(const char* call, cudaStream_t handle, Body body, InCapture in_capture = InCapture::allowed) {
  return enter_stream(call, handle, [&](Session& session, const Issue& issue) {
    if (in_capture == InCapture::refused || issue.stream == kLegacyStream) {
      if (const std::optional<cudaError_t> refusal = refuse_if_capturing(session, issue.stream)) return *refusal;
    }
    Handles& handles = Handles::instance();
    StreamObject* object = &handles.legacy_stream;
    if (handle == cudaStreamPerThread) {
      object = &handles.streams_of_threads[calling_thread_number()];
    } else if (issue.stream != kLegacyStream) {
      object = handles.streams.find(handle);
    }
    return object != nullptr ? body(session, *object) : cudaErrorInvalidResourceHandle;
  });
}

// These only tune caching, scheduling and how the host waits, so they are stored for the program to read back.
bool is_stream_attribute(cudaStreamAttrID id) {
#if CUDART_VERSION >= 13000
  if (id == cudaLaunchAttributeNvlinkUtilCentricScheduling) return true;
#endif
  return id == cudaLaunchAttributeAccessPolicyWindow || id == cudaLaunchAttributeSynchronizationPolicy ||
         id == cudaLaunchAttributePriority || id == cudaLaunchAttributeMemSyncDomain ||
         id == cudaLaunchAttributeMemSyncDomainMap;
}

// `reported` is the handle to pass to the callback.
cudaError_t add_callback(cudaStream_t stream, cudaStream_t reported, cudaStreamCallback_t callback, void* data,
                         unsigned flags) {
  constexpr const char* kCall = "cudaStreamAddCallback";
  if (callback == nullptr || flags != 0) return finish_call(kCall, cudaErrorInvalidValue);
  bool has_stopped = !is_in_host_function;
  const cudaError_t status = enter(kCall, [&](Session& caller) {
    has_stopped = false;
    return with_issue(caller, kCall, stream, Timing::asynchronous, [&](Session& session, const Issue& issue) {
      if (const std::optional<cudaError_t> refusal = refuse_if_capturing(session, issue.stream)) return *refusal;
      session.streams().call_host(issue, [=, &result = session.result()] {
        callback(reported, result.stopped ? cudaErrorLaunchFailure : cudaSuccess, data);
      });
      return cudaSuccess;
    });
  });
  if (has_stopped) callback(reported, status, data);  // the host may be waiting for it
  return status;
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

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return enter_cleanup(__func__, [&](Session& session) {
    if (session.captures() != nullptr && session.captures()->has_any() && stream != cudaStreamPerThread) {
      if (const std::optional<StreamId> found = session.streams().find("cudaStreamDestroy", stream))
        session.captures()->forget(*found);
    }
    return session.streams().destroy("cudaStreamDestroy", stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return enter(__func__, [&](Session& session) {
    set_output(least, 0);  // either may be null
    set_output(greatest, greatest_priority(session.device()));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  const auto answer = [&](Session&, StreamObject& object) { return set_output(flags, object.flags); };
  return with_settings(__func__, stream, answer, InCapture::refused);
}
WARPDIFF_PER_THREAD_FORM(cudaStreamGetFlags);

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return with_settings(__func__, stream,
                       [&](Session&, StreamObject& object) { return set_output(priority, object.priority); });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamGetPriority);

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  const auto answer = [&](Session&, StreamObject& object) {
    if (object.id == 0) object.id = ++Handles::instance().last_stream_id;
    return set_output(id, object.id);
  };
  return with_settings(__func__, stream, answer, InCapture::refused);
}
WARPDIFF_PER_THREAD_FORM(cudaStreamGetId);

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  const auto answer = [&](Session&, StreamObject&) { return set_output(device, 0); };
  return with_settings(__func__, stream, answer, InCapture::refused);
}
WARPDIFF_PER_THREAD_FORM(cudaStreamGetDevice);

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID id, cudaStreamAttrValue* value) {
  return with_settings(__func__, stream, [&](Session&, StreamObject& object) {
    if (value == nullptr || !is_stream_attribute(id)) return cudaErrorInvalidValue;
    *value = {};
    if (const auto set = object.attributes.find(id); set != object.attributes.end()) {
      *value = set->second;
    } else if (id == cudaLaunchAttributeSynchronizationPolicy) {
      std::memset(&value->syncPolicy, 0xff, sizeof value->syncPolicy);  // the runtime's way of saying "none"
    }
    if (id == cudaLaunchAttributePriority) value->priority = object.priority;
    return cudaSuccess;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamGetAttribute);

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID id, const cudaStreamAttrValue* value) {
  return with_settings(__func__, stream, [&](Session& session, StreamObject& object) {
    if (value == nullptr || !is_stream_attribute(id)) return cudaErrorInvalidValue;
    if (id == cudaLaunchAttributeAccessPolicyWindow && !is_valid_window(value->accessPolicyWindow, session.device()))
      return cudaErrorInvalidValue;
    object.attributes[id] = *value;
    if (id == cudaLaunchAttributePriority) object.priority = clamp_priority(session.device(), value->priority);
    return cudaSuccess;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamSetAttribute);

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return with_settings(__func__, from, [&](Session&, const StreamObject& source) {
    return with_settings("cudaStreamCopyAttributes", to, [&](Session&, StreamObject& target) {
      target.attributes = source.attributes;
      return cudaSuccess;
    });
  });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamCopyAttributes);

cudaError_t cudaDeviceSynchronize() {
  return enter(__func__, [](Session& session) {
    if (session.captures() != nullptr && session.captures()->has_any())
      return session.captures()->refuse_wait_for_device();
    session.streams().synchronize_device_for_program();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return enter_stream(__func__, stream, [](Session& session, const Issue& issue) {
    if (const std::optional<cudaError_t> refusal = refuse_if_capturing(session, issue.stream)) return *refusal;
    if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(session)) return *refusal;
    session.streams().synchronize(issue.stream);
    return cudaSuccess;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamSynchronize);

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return enter_stream(__func__, stream, [](Session& session, const Issue& issue) {
    if (const std::optional<cudaError_t> refusal = refuse_if_capturing(session, issue.stream)) return *refusal;
    if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(session)) return *refusal;
    return session.streams().is_finished(issue.stream) ? cudaSuccess : cudaErrorNotReady;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamQuery);

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return enter_stream(__func__, stream, [&](Session& session, const Issue& issue) {
    if (function == nullptr) return cudaErrorInvalidValue;
    if (Captures* captures = captures_on(session, issue.stream))
      return captures->add_host_function(issue, {function, data});
    session.streams().call_host(issue, [=] { function(data); });
    return cudaSuccess;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaLaunchHostFunc);

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  return add_callback(stream, stream, callback, data, flags);
}
cudaError_t cudaStreamAddCallback_ptsz(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  return add_callback(stream != nullptr ? stream : cudaStreamPerThread, stream, callback, data, flags);
}

}  // extern "C"
