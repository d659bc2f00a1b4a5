// Events. All work runs in the order issued, so there is little to wait for. Event times are made up, so that a case
// runs the same way every time: each cudaEventRecord is a millisecond later than the one before.
#include <cuda.h>

#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

struct EventState {
  unsigned flags = 0;
  bool is_real = false;  // on a GPU the handle is the driver's, since the user may pass it to a library
  std::uint64_t recorded_at = 0;
  bool is_in_use = true;  // used since the last call of destroy_unused_events
};

// Events belong to the process, since a static variable of the user's may hold one from case to case.
struct Events {
  std::unordered_map<cudaEvent_t, EventState> all;
  std::uint64_t clock = 0;
  std::uint64_t created = 0;
};

Events& events() {
  static auto* const events = new Events;
  return *events;
}

void destroy(Device& device, cudaEvent_t handle, const EventState& event) {
  if (!event.is_real) return;
  if (const auto real = WARPDIFF_REAL_DRIVER(device, cuEventDestroy)) real(handle);
}

// Host code often leaks events, and a search runs that code millions of times.
void destroy_unused_events(Device& device) {
  // Up to this many may be a pool of the user's, whose events can stay unused for long.
  constexpr std::size_t kMostInAPool = 1 << 16;
  if (events().all.size() <= kMostInAPool) return;
  for (auto entry = events().all.begin(); entry != events().all.end();) {
    if (entry->second.is_in_use) {
      entry->second.is_in_use = false;
      ++entry;
    } else {
      destroy(device, entry->first, entry->second);
      entry = events().all.erase(entry);
    }
  }
}

cudaError_t create(const char* call, cudaEvent_t* handle, unsigned flags) {
  return enter(call, [&](Session& session) {
    constexpr unsigned kKnown = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    constexpr std::uint64_t kCleanupInterval = 1 << 18;
    Device& device = session.device();
    if (handle == nullptr || (flags & ~kKnown) != 0) return cudaErrorInvalidValue;
    ++events().created;
    if (events().created % kCleanupInterval == 0 && !device.state().is_whole_program) destroy_unused_events(device);
    const auto real = WARPDIFF_REAL_DRIVER(device, cuEventCreate);
    *handle = reinterpret_cast<cudaEvent_t>(events().created);
    const cudaError_t status = real != nullptr ? from_driver(real(handle, flags)) : cudaSuccess;
    if (status == cudaSuccess) events().all[*handle] = {.flags = flags, .is_real = real != nullptr};
    return status;
  });
}

// Null if there is no such event.
EventState* find(const Session& session, cudaEvent_t handle) {
  auto found = events().all.find(handle);
  if (found == events().all.end()) {
    if (handle == nullptr || !session.has_forwarded()) return nullptr;
    found = events().all.emplace(handle, EventState{.is_real = true}).first;  // made by a call that is not modelled
  }
  found->second.is_in_use = true;
  return &found->second;
}

cudaError_t record(const char* call, cudaEvent_t handle, cudaStream_t stream) {
  return enter(call, [&](Session& session) {
    Device& device = session.device();
    EventState* event = find(session, handle);
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    event->recorded_at = ++events().clock;
    if (!event->is_real || !session.has_forwarded()) return cudaSuccess;
    return from_driver(WARPDIFF_REAL_DRIVER(device, cuEventRecord)(handle, stream));
  });
}

cudaError_t wait_for(const char* call, cudaEvent_t handle) {
  return enter(call, [&](Session& session) {
    Device& device = session.device();
    const EventState* event = find(session, handle);
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    const bool may_be_pending = event->is_real && session.has_forwarded();  // in another process, say
    session.synchronize();
    return may_be_pending ? from_driver(WARPDIFF_REAL_DRIVER(device, cuEventSynchronize)(handle)) : cudaSuccess;
  });
}

}  // namespace

extern "C" {

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(__func__, event, cudaEventDefault); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) { return create(__func__, event, flags); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return enter_cleanup(__func__, [&](Session& session) {
    const EventState* found = find(session, event);
    if (found == nullptr) return cudaErrorInvalidResourceHandle;
    destroy(session.device(), event, *found);
    events().all.erase(event);
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return record(__func__, event, stream); }
WARPDIFF_PER_THREAD_ALIAS(cudaEventRecord, _ptsz);

// The flags matter only during stream capture.
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned /*flags*/) {
  return record(__func__, event, stream);
}
WARPDIFF_PER_THREAD_ALIAS(cudaEventRecordWithFlags, _ptsz);

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return wait_for(__func__, event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return wait_for(__func__, event); }

// This must really wait, since nothing else orders the work that a library puts on two real streams.
cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/, cudaEvent_t event, unsigned /*flags*/) {
  return wait_for(__func__, event);
}
WARPDIFF_PER_THREAD_ALIAS(cudaStreamWaitEvent, _ptsz);

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return enter(__func__, [&](Session& session) {
    const EventState* first = find(session, start);
    const EventState* last = find(session, end);
    for (const EventState* event : {first, last}) {
      if (event == nullptr || event->recorded_at == 0 || (event->flags & cudaEventDisableTiming) != 0) {
        return cudaErrorInvalidResourceHandle;
      }
    }
    return set_output(milliseconds,
                      static_cast<float>(static_cast<std::int64_t>(last->recorded_at - first->recorded_at)));
  });
}
#if CUDART_VERSION < 13000
decltype(cudaEventElapsedTime) cudaEventElapsedTime_v2 __attribute__((alias("cudaEventElapsedTime")));
#endif

}  // extern "C"
