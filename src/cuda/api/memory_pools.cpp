// Memory pools, and allocating from them in the order of a stream.
#include "cuda/session/memory_pools.hpp"

#include <cuda.h>

#include "cuda/api/entry.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

constexpr cudaMemLocation kDeviceOfPools{.type = cudaMemLocationTypeDevice};

// What a pool of that type at that location holds. Nothing if there can be no such pool.
std::optional<MemoryKind> kind_of_pool(cudaMemAllocationType type, cudaMemLocation location) {
  const bool is_on_device = location.type == cudaMemLocationTypeDevice && location.id == 0;
  const bool is_on_host =
      location.type == cudaMemLocationTypeHost || (location.type == cudaMemLocationTypeHostNuma && location.id >= 0);
#if CUDART_VERSION >= 13000
  if (type == cudaMemAllocationTypeManaged && (is_on_device || is_on_host || location.type == cudaMemLocationTypeNone))
    return MemoryKind::managed;
#endif
  if (type != cudaMemAllocationTypePinned || (!is_on_device && !is_on_host)) return std::nullopt;
  return is_on_device ? MemoryKind::device : MemoryKind::pinned;
}

// Runs `body(session, pool)` if the handle is valid.
template <class Body>
cudaError_t enter_pool(const char* call, cudaMemPool_t handle, Body body) {
  return enter(call, [&](Session& session) {
    StreamOrderedPool* pool = MemoryPools::instance().find(handle);
    return pool != nullptr ? body(session, *pool) : cudaErrorInvalidValue;
  });
}

cudaError_t get_pool(const char* call, cudaMemPool_t* pool, const cudaMemLocation* location, cudaMemAllocationType type,
                     bool wants_default) {
  return enter(call, [&](Session&) {
    const std::optional<MemoryKind> kind = location != nullptr ? kind_of_pool(type, *location) : std::nullopt;
    if (!kind) return cudaErrorInvalidValue;
    MemoryPools& pools = MemoryPools::instance();
    return set_output(
        pool, (wants_default ? pools.default_pool(*kind, *location) : pools.current(*kind, *location)).handle());
  });
}

cudaError_t set_pool(const char* call, const cudaMemLocation* location, cudaMemAllocationType type,
                     cudaMemPool_t handle) {
  return enter_pool(call, handle, [&](Session& session, StreamOrderedPool& pool) {
    if (location == nullptr || kind_of_pool(type, *location) != pool.kind || location->type != pool.location.type)
      return cudaErrorInvalidValue;
    if (!pool.is_default) session.result().obstacles.shared_state = "it changes the current memory pool";
    MemoryPools::instance().make_current(pool);
    return cudaSuccess;
  });
}

int* reuse_policy_of(StreamOrderedPool& pool, cudaMemPoolAttr attribute) {
  const unsigned index = static_cast<unsigned>(attribute) - cudaMemPoolReuseFollowEventDependencies;
  return index < pool.reuse_policies.size() ? &pool.reuse_policies[index] : nullptr;
}

std::optional<std::uint64_t> pool_count(const StreamOrderedPool& pool, cudaMemPoolAttr attribute) {
  switch (attribute) {
    case cudaMemPoolAttrReservedMemCurrent: return pool.reserved;
    case cudaMemPoolAttrReservedMemHigh: return pool.most_reserved;
    case cudaMemPoolAttrUsedMemCurrent: return pool.used;
    case cudaMemPoolAttrUsedMemHigh: return pool.most_used;
    default: return std::nullopt;
  }
}

cudaError_t check_pool_access(const StreamOrderedPool& pool, const cudaMemAccessDesc& wanted) {
  const cudaMemLocationType where = wanted.location.type;
  const bool is_full = wanted.flags == cudaMemAccessFlagsProtReadWrite;
  if (!is_full && wanted.flags != cudaMemAccessFlagsProtRead && wanted.flags != cudaMemAccessFlagsProtNone)
    return cudaErrorInvalidValue;
  if (where != cudaMemLocationTypeDevice) {
    const bool is_host = where == cudaMemLocationTypeHost || where == cudaMemLocationTypeHostNuma;
    if (is_host && pool.kind == MemoryKind::device) return cudaErrorNotSupported;
    return is_host && is_full ? cudaSuccess : cudaErrorInvalidValue;
  }
  if (wanted.location.id == 0 && wanted.flags == cudaMemAccessFlagsProtRead) return cudaErrorNotSupported;
  // A device cannot give up the access to its own memory.
  if (wanted.location.id != 0 || (!is_full && pool.kind == MemoryKind::device)) return cudaErrorInvalidDevice;
  if (!is_full && pool.used != 0)
    throw Error("unsupported runtime call: cudaMemPoolSetAccess takes an access right from memory that is allocated");
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaMemPoolCreate(cudaMemPool_t* handle, const cudaMemPoolProps* properties) {
  return enter(__func__, [&](Session& session) {
    if (handle == nullptr || properties == nullptr) return cudaErrorInvalidValue;
    const std::optional<MemoryKind> kind = kind_of_pool(properties->allocType, properties->location);
    const bool can_be_shared = properties->location.type != cudaMemLocationTypeHost;
    if (!kind || (properties->handleTypes != cudaMemHandleTypeNone && !can_be_shared)) return cudaErrorInvalidValue;
    // Programs try this type, and fall back to another.
    constexpr auto kHasFabric = static_cast<cudaDeviceAttr>(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED);
    if ((properties->handleTypes & cudaMemHandleTypeFabric) != 0 && session.device().attribute(kHasFabric) == 0)
      return cudaErrorNotSupported;
    StreamOrderedPool& pool = MemoryPools::instance().create(*kind, properties->location);
    pool.limit = properties->maxSize;
    if (pool.limit != 0) session.result().obstacles.shared_state = "it limits the size of a memory pool";
    return set_output(handle, pool.handle());
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t handle) {
  return enter_cleanup(__func__, [&](Session&) {
    const StreamOrderedPool* pool = MemoryPools::instance().find(handle);
    if (pool == nullptr || pool->is_default) return cudaErrorInvalidValue;
    MemoryPools::instance().destroy(*pool);
    return cudaSuccess;
  });
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t handle, cudaStream_t stream) {
  return enter_stream(__func__, stream, [&](Session& session, const Issue& issue) {
    StreamOrderedPool* pool = MemoryPools::instance().find(handle);
    return pool != nullptr ? session.allocate_from_pool(issue, pointer, size, *pool) : cudaErrorInvalidValue;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaMallocFromPoolAsync);

// Default and current pools.

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  if (device != 0) return finish_call(__func__, cudaErrorInvalidDevice);
  return get_pool(__func__, pool, &kDeviceOfPools, cudaMemAllocationTypePinned, /*wants_default=*/true);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  const cudaMemLocation location{.type = cudaMemLocationTypeDevice, .id = device};
  return get_pool(__func__, pool, &location, cudaMemAllocationTypePinned, /*wants_default=*/false);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  const cudaMemLocation location{.type = cudaMemLocationTypeDevice, .id = device};
  return set_pool(__func__, &location, cudaMemAllocationTypePinned, pool);
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type) {
  return get_pool(__func__, pool, location, type, /*wants_default=*/true);
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t* pool, cudaMemLocation* location, cudaMemAllocationType type) {
  return get_pool(__func__, pool, location, type, /*wants_default=*/false);
}

cudaError_t cudaMemSetMemPool(cudaMemLocation* location, cudaMemAllocationType type, cudaMemPool_t pool) {
  return set_pool(__func__, location, type, pool);
}
#endif

// Attributes and access.

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return enter_pool(__func__, handle, [&](Session&, StreamOrderedPool& pool) {
    if (value == nullptr) return cudaErrorInvalidValue;
    if (int* policy = reuse_policy_of(pool, attribute)) return set_output(policy, load_unaligned<int>(value) != 0);
    if (attribute == cudaMemPoolAttrReleaseThreshold) {
      MemoryPools::note_new_threshold();
      return set_output(&pool.release_threshold, load_unaligned<std::uint64_t>(value));
    }
    // A high-water mark can only be reset, to the present count.
    const bool is_mark = attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    if (!is_mark || load_unaligned<std::uint64_t>(value) != 0) return cudaErrorInvalidValue;
    return attribute == cudaMemPoolAttrUsedMemHigh ? set_output(&pool.most_used, pool.used)
                                                   : set_output(&pool.most_reserved, pool.reserved);
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr attribute, void* value) {
  return enter_pool(__func__, handle, [&](Session& session, StreamOrderedPool& pool) {
    if (const int* policy = reuse_policy_of(pool, attribute)) return set_output(static_cast<int*>(value), *policy);
    auto* number = static_cast<std::uint64_t*>(value);
    if (attribute == cudaMemPoolAttrReleaseThreshold) return set_output(number, pool.release_threshold);
    const std::optional<std::uint64_t> count = pool_count(pool, attribute);
    if (!count) return cudaErrorInvalidValue;
    session.result().obstacles.shared_state = "it reads how much memory a pool holds";
    if (attribute == cudaMemPoolAttrReservedMemCurrent || attribute == cudaMemPoolAttrReservedMemHigh)
      session.note_pool_size_used();
    return set_output(number, *count);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t handle, size_t bytes_to_keep) {
  return enter_pool(__func__, handle, [&](Session&, StreamOrderedPool& pool) {
    pool.trim_to(bytes_to_keep);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t handle, const cudaMemAccessDesc* rights, size_t count) {
  return enter_pool(__func__, handle, [&](Session&, StreamOrderedPool& pool) {
    if (rights == nullptr && count != 0) return cudaErrorInvalidValue;
    for (const cudaMemAccessDesc& wanted : std::span(rights, count)) {
      if (const cudaError_t status = check_pool_access(pool, wanted); status != cudaSuccess) return status;
      if (wanted.location.type == cudaMemLocationTypeDevice) pool.device_access = wanted.flags;
    }
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t handle, cudaMemLocation* location) {
  return enter_pool(__func__, handle, [&](Session&, const StreamOrderedPool& pool) {
    if (location == nullptr || !kind_of_pool(cudaMemAllocationTypePinned, *location)) return cudaErrorInvalidValue;
    if (location->type == cudaMemLocationTypeDevice) return set_output(flags, pool.device_access);
    return set_output(flags,
                      pool.kind == MemoryKind::device ? cudaMemAccessFlagsProtNone : cudaMemAccessFlagsProtReadWrite);
  });
}

}  // extern "C"
