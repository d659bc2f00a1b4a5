// Hints on where managed memory should reside, and the calls that read them back.
#include <cuda.h>

#include "cuda/api/batch_entry.hpp"
#include "cuda/session/placements.hpp"

using namespace warpdiff;
using namespace warpdiff::cuda_api;

namespace {

// The range of a hint.
struct HintedRange {
  Address begin = 0;
  size_t size = 0;
  bool is_valid = false;
  const Allocation* managed = nullptr;  // null for a valid range that only a GPU's driver knows
};

HintedRange hinted_range(Session& session, const void* pointer, size_t size) {
  Device& device = session.device();
  HintedRange range{.begin = reinterpret_cast<Address>(pointer), .size = size};
  const Allocation* found = device.state().allocations.containing(range.begin, size);
  if (found == nullptr) {
    range.is_valid = session.has_forwarded() || device.attribute(cudaDevAttrPageableMemoryAccess) != 0;
  } else if ((found->kind == MemoryKind::managed || found->kind == MemoryKind::managed_variable) && size != 0) {
    range.is_valid = true;
    range.managed = found;
  }
  return range;
}

bool is_known_location(cudaMemLocation location) {
  return location.type >= cudaMemLocationTypeDevice && location.type <= cudaMemLocationTypeHostNumaCurrent;
}

bool is_other_device(cudaMemLocation location) {
  return location.type == cudaMemLocationTypeDevice && location.id != 0;
}

bool is_valid_advice(cudaMemoryAdvise advice, cudaMemLocation location) {
  if (advice < cudaMemAdviseSetReadMostly || advice > cudaMemAdviseUnsetAccessedBy || !is_known_location(location))
    return false;
  const bool is_about_access = advice >= cudaMemAdviseSetAccessedBy;
  if (is_about_access && location.type > cudaMemLocationTypeHost) return false;  // a NUMA node is no processor
  const bool uses_location = advice == cudaMemAdviseSetPreferredLocation || is_about_access;
  return !uses_location || !is_other_device(location);
}

cudaError_t check_prefetch_location(cudaMemLocation location) {
  if (!is_known_location(location)) return cudaErrorInvalidValue;
  return is_other_device(location) ? cudaErrorInvalidDevice : cudaSuccess;
}

void note_prefetch(const HintedRange& range, cudaMemLocation location) {
  if (range.managed != nullptr) Placements::instance().prefetch(*range.managed, range.begin, range.size, location);
}

cudaError_t prefetch(const void* pointer, size_t size, cudaMemLocation location, unsigned flags, cudaStream_t stream) {
  return enter_stream("cudaMemPrefetchAsync", stream, [&](Session& session, const Issue& issue) {
    if (const std::optional<cudaError_t> refusal = refuse_if_capturing(session, issue.stream)) return *refusal;
    if (flags != 0) return cudaErrorInvalidValue;
    if (const cudaError_t status = check_prefetch_location(location); status != cudaSuccess) return status;
    const HintedRange range = hinted_range(session, pointer, size);
    if (!range.is_valid) return cudaErrorInvalidValue;
    note_prefetch(range, location);
    session.streams().add_empty_command(issue.stream);
    return cudaSuccess;
  });
}

cudaError_t advise(const void* pointer, size_t size, cudaMemoryAdvise advice, cudaMemLocation location) {
  return enter("cudaMemAdvise", [&](Session& session) {
    const HintedRange range = hinted_range(session, pointer, size);
    if (!is_valid_advice(advice, location) || !range.is_valid) return cudaErrorInvalidValue;
    if (range.managed != nullptr) {
      Placements::instance().advise(*range.managed, range.begin, size, advice, location);
    } else if (const auto real = WARPDIFF_REAL_DRIVER(session.device(), cuMemAdvise_v2)) {
      return from_driver(real(range.begin, size, static_cast<CUmem_advise>(advice),
                              {static_cast<CUmemLocationType>(location.type), location.id}));
    }
    return cudaSuccess;
  });
}

int device_number_of(cudaMemLocation location) {
  if (location.type == cudaMemLocationTypeInvalid) return cudaInvalidDeviceId;
  return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

// All attributes but one are a single number. Nothing for an unknown one.
std::optional<int> range_attribute_of(const Placement& placement, cudaMemRangeAttribute attribute) {
  switch (attribute) {
    case cudaMemRangeAttributeReadMostly: return placement.is_read_mostly;
    case cudaMemRangeAttributePreferredLocation: return device_number_of(placement.preferred);
    case cudaMemRangeAttributePreferredLocationType: return placement.preferred.type;
    case cudaMemRangeAttributePreferredLocationId: return placement.preferred.id;
    case cudaMemRangeAttributeLastPrefetchLocation: return device_number_of(placement.prefetched_to);
    case cudaMemRangeAttributeLastPrefetchLocationType: return placement.prefetched_to.type;
    case cudaMemRangeAttributeLastPrefetchLocationId: return placement.prefetched_to.id;
    default: return std::nullopt;
  }
}

cudaError_t read_range_attribute(Session& session, const HintedRange& range, cudaMemRangeAttribute attribute,
                                 void* output, size_t output_bytes) {
  if (!range.is_valid || output == nullptr || output_bytes == 0 || output_bytes % sizeof(int) != 0)
    return cudaErrorInvalidValue;
  if (range.managed == nullptr) {
    const auto real = WARPDIFF_REAL_DRIVER(session.device(), cuMemRangeGetAttribute);
    if (real == nullptr) return cudaErrorInvalidValue;
    return from_driver(
        real(output, output_bytes, static_cast<CUmem_range_attribute>(attribute), range.begin, range.size));
  }
  const Placement placement = Placements::instance().common_to(*range.managed, range.begin, range.size);
  std::vector<int> values;
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    if (placement.is_accessed_by_device) values.push_back(0);
    if (placement.is_accessed_by_host) values.push_back(cudaCpuDeviceId);
    values.resize(output_bytes / sizeof(int), cudaInvalidDeviceId);
  } else if (const std::optional<int> value = range_attribute_of(placement, attribute)) {
    values = {*value};
  }
  if (values.size() * sizeof(int) != output_bytes) return cudaErrorInvalidValue;
  std::memcpy(output, values.data(), output_bytes);
  return cudaSuccess;
}

#if CUDART_VERSION >= 13000
// A batch to discard, to prefetch, or both.
struct HintBatch {
  void* const* pointers;
  const size_t* sizes;
  size_t count;
  unsigned long long flags;
  bool discards;
  std::optional<BatchOptions<cudaMemLocation>> locations;

  cudaError_t check(Session& session) const {
    if (pointers == nullptr || sizes == nullptr || count == 0 || flags != 0 || (locations && !locations->covers(count)))
      return cudaErrorInvalidValue;
    for (size_t member = 0; member < count; ++member) {
      if (!hinted_range(session, pointers[member], sizes[member]).is_valid) return cudaErrorInvalidValue;
      const cudaError_t status = locations ? check_prefetch_location(locations->of(member)) : cudaSuccess;
      if (status != cudaSuccess) return status;
    }
    return cudaSuccess;
  }
};

cudaError_t issue_hints(const char* call, cudaStream_t stream, const HintBatch& batch) {
  return enter_batch(call, stream, [&](Session& session, const Issue& issue) {
    if (const cudaError_t status = batch.check(session); status != cudaSuccess) return status;
    for (size_t member = 0; member < batch.count; ++member) {
      const HintedRange range = hinted_range(session, batch.pointers[member], batch.sizes[member]);
      if (batch.locations) note_prefetch(range, batch.locations->of(member));
      // CUDA promises nothing about discarded contents, and work that touches them meanwhile races with the call.
      if (batch.discards && range.managed != nullptr)
        session.fill(call, issue, batch.pointers[member], session.device().state().poison, {.width = range.size});
    }
    session.streams().add_empty_command(issue.stream);
    return cudaSuccess;
  });
}
#endif

}  // namespace

// NOLINTBEGIN(readability-non-const-parameter)
extern "C" {

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, cudaMemLocation location, unsigned flags,
                                 cudaStream_t stream) {
  return prefetch(pointer, size, location, flags, stream);
}

cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice, cudaMemLocation location) {
  return advise(pointer, size, advice, location);
}
#else
cudaError_t cudaMemPrefetchAsync_v2(const void* pointer, size_t size, cudaMemLocation location, unsigned flags,
                                    cudaStream_t stream) {
  return prefetch(pointer, size, location, flags, stream);
}
WARPDIFF_PER_THREAD_FORM(cudaMemPrefetchAsync_v2);

cudaError_t cudaMemAdvise_v2(const void* pointer, size_t size, cudaMemoryAdvise advice, cudaMemLocation location) {
  return advise(pointer, size, advice, location);
}

static cudaMemLocation location_of(int device) {
  return {device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, int device, cudaStream_t stream) {
  return prefetch(pointer, size, location_of(device), 0, stream);
}

cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice, int device) {
  return advise(pointer, size, advice, location_of(device));
}
#endif
WARPDIFF_PER_THREAD_FORM(cudaMemPrefetchAsync);

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t size, unsigned flags) {
  return enter_stream(__func__, stream, [&](Session& session, const Issue& issue) {
    if (const std::optional<cudaError_t> refusal = refuse_if_capturing(session, issue.stream)) return *refusal;
    const bool is_known = flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || flags == cudaMemAttachSingle;
    if (!is_known || (flags == cudaMemAttachSingle && issue.stream == kLegacyStream)) return cudaErrorInvalidValue;
    // Only a whole allocation can be attached, and a size of 0 stands for its size.
    const Allocation* found = session.allocation_at(pointer);
    if (found != nullptr && (found->begin != reinterpret_cast<Address>(pointer) || (size != 0 && size != found->size)))
      return cudaErrorInvalidValue;
    return hinted_range(session, pointer, std::max<size_t>(size, 1)).is_valid ? cudaSuccess : cudaErrorInvalidValue;
  });
}
WARPDIFF_PER_THREAD_FORM(cudaStreamAttachMemAsync);

cudaError_t cudaMemRangeGetAttribute(void* output, size_t output_bytes, cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t size) {
  return enter(__func__, [&](Session& session) {
    return read_range_attribute(session, hinted_range(session, pointer, size), attribute, output, output_bytes);
  });
}

cudaError_t cudaMemRangeGetAttributes(void** outputs, size_t* output_bytes, cudaMemRangeAttribute* attributes,
                                      size_t count, const void* pointer, size_t size) {
  return enter(__func__, [&](Session& session) {
    if (outputs == nullptr || output_bytes == nullptr || attributes == nullptr || count == 0)
      return cudaErrorInvalidValue;
    const HintedRange range = hinted_range(session, pointer, size);
    cudaError_t status = cudaSuccess;
    for (size_t index = 0; index < count && status == cudaSuccess; ++index)
      status = read_range_attribute(session, range, attributes[index], outputs[index], output_bytes[index]);
    return status;
  });
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count, cudaMemLocation* locations,
                                      size_t* firsts, size_t location_count, unsigned long long flags,
                                      cudaStream_t stream) {
  const BatchOptions<cudaMemLocation> options{locations, firsts, location_count};
  return issue_hints(__func__, stream, {pointers, sizes, count, flags, /*discards=*/false, options});
}
WARPDIFF_PER_THREAD_FORM(cudaMemPrefetchBatchAsync);

cudaError_t cudaMemDiscardBatchAsync(void** pointers, size_t* sizes, size_t count, unsigned long long flags,
                                     cudaStream_t stream) {
  return issue_hints(__func__, stream, {pointers, sizes, count, flags, /*discards=*/true, std::nullopt});
}
WARPDIFF_PER_THREAD_FORM(cudaMemDiscardBatchAsync);

cudaError_t cudaMemDiscardAndPrefetchBatchAsync(void** pointers, size_t* sizes, size_t count,
                                                cudaMemLocation* locations, size_t* firsts, size_t location_count,
                                                unsigned long long flags, cudaStream_t stream) {
  const BatchOptions<cudaMemLocation> options{locations, firsts, location_count};
  return issue_hints(__func__, stream, {pointers, sizes, count, flags, /*discards=*/true, options});
}
WARPDIFF_PER_THREAD_FORM(cudaMemDiscardAndPrefetchBatchAsync);
#endif

}  // extern "C"
// NOLINTEND(readability-non-const-parameter)
