// Questions about the memory that a pointer points to.
#include "cuda/driver/contexts.hpp"
#include "cuda/driver/entry.hpp"
#include "cuda/session/memory_pools.hpp"
#include "devices/virtual_memory.hpp"
#include "support/hash.hpp"

namespace warpdiff::cuda_api {
namespace {

// Whether a forwarded call may have allocated that memory, so that only the real driver knows it.
bool may_be_from_real_driver(const Session& session, CUdeviceptr address) {
  return session.has_forwarded() && session.allocation_at(reinterpret_cast<void*>(address)) == nullptr &&
         session.device().region_of(address) == Region::foreign;
}

template <class T>
CUresult give_attribute(void* data, T value) {
  return set_driver_result(static_cast<T*>(data), value);
}

CUresult give_flag(void* data, bool value) { return give_attribute(data, value ? 1U : 0U); }

// An allocation's name has its number within the case.
unsigned long long id_of_allocation(const Allocation& memory) {
  return stable_hash(fmt::format("{} {} {}", memory.name, memory.begin, memory.size));
}

// To these calls each mapping is an allocation of its own, even if it has neighbours, or no access yet.
std::optional<Allocation> memory_at(const Session& session, CUdeviceptr address) {
  if (const devices::Mapping* mapping = session.device().state().virtual_memory->mapping_at(address)) {
    Allocation alone{*mapping};
    alone.is_mapped = true;
    return alone;
  }
  const Allocation* allocation = session.allocation_at(reinterpret_cast<void*>(address));
  return allocation != nullptr ? std::optional(*allocation) : std::nullopt;
}

bool lacks_access(const Session& session, CUdeviceptr address) {
  const devices::Mapping* mapping = session.device().state().virtual_memory->mapping_at(address);
  return mapping != nullptr && !mapping->is_accessible();
}

// Nothing if a mapping has that attribute as any device memory does.
std::optional<CUresult> give_mapping_attribute(void* data, CUpointer_attribute attribute, CUdeviceptr address,
                                               const devices::VirtualMemory& memory) {
  const devices::Mapping& mapping = *memory.mapping_at(address);
  const Extent& reservation = *memory.reservation_at(address);
  const devices::PhysicalMemory& physical = *mapping.memory;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return give_attribute<CUcontext>(data, nullptr);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give_attribute(data, mapping.is_accessible() ? address : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give_attribute<CUdeviceptr>(data, reservation.begin);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give_attribute<std::size_t>(data, reservation.size);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return give_attribute(data, mapping.access);  // the numbers agree
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
      return give_attribute(data, physical.properties.requestedHandleTypes);
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return give_attribute(data, physical.handle);
    default: return std::nullopt;
  }
}

// `memory` holds the address. If there is none, or it lacks that attribute, the value is zero.
CUresult give_pointer_attribute(const Session& session, void* data, CUpointer_attribute attribute, CUdeviceptr address,
                                const std::optional<Allocation>& memory) {
  const Allocation of = memory.value_or(Allocation());
  if (of.is_mapped) {
    if (const auto given = give_mapping_attribute(data, attribute, address, *session.device().state().virtual_memory))
      return *given;
  }
  const bool is_known = memory.has_value();
  if (!is_known && (attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR || attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE))
    return CUDA_SUCCESS;  // and the driver writes nothing
  const bool is_on_host = of.kind == MemoryKind::pinned || of.kind == MemoryKind::registered;
  const unsigned type = is_on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  Contexts& contexts = Contexts::instance();
  const ContextId owner =
      is_known && !of.is_stream_ordered ? contexts.owner_of(reinterpret_cast<void*>(of.begin)) : ContextId::none;
  const auto if_known = [&]<class T>(T value) { return give_attribute(data, is_known ? value : T{}); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return if_known(contexts.handle_of(owner));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return if_known(type);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return if_known(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return give_attribute(data, !is_known || of.is_host_visible() ? address : 0);
    case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID:
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return if_known(id_of_allocation(of));
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give_flag(data, of.is_host_visible() && !is_on_host);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give_attribute(data, is_known ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return if_known(CUdeviceptr{of.begin});
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return if_known(std::size_t{of.size});
    case CU_POINTER_ATTRIBUTE_MAPPED: return give_flag(data, is_known);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS: return if_known(CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE);
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return give_flag(data, of.makes_host_wait);
    // warpdiff's memory cannot be shared with another process or device.
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return give_flag(data, false);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return give_attribute(data, of.pool != 0 ? StreamOrderedPool{.number = of.pool}.handle() : nullptr);
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS:
      throw Error("unsupported driver call: attribute {} of a pointer", static_cast<int>(attribute));
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

}  // namespace

extern "C" {

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr address) {
  return enter_driver(__func__, [&](Session& session) {
    if (may_be_from_real_driver(session, address))
      return WARPDIFF_REAL_DRIVER(session.device(), cuPointerGetAttribute)(data, attribute, address);
    const std::optional<Allocation> memory = memory_at(session, address);
    if (!memory || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !memory->is_host_visible()) ||
        (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && lacks_access(session, address)))
      return CUDA_ERROR_INVALID_VALUE;
    return give_pointer_attribute(session, data, attribute, address, memory);
  });
}

// Unlike the call for one attribute, it succeeds for any pointer.
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** data, CUdeviceptr address) {
  return enter_driver(__func__, [&](Session& session) {
    if (may_be_from_real_driver(session, address))
      return WARPDIFF_REAL_DRIVER(session.device(), cuPointerGetAttributes)(count, attributes, data, address);
    if (attributes == nullptr || data == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const std::optional<Allocation> memory = memory_at(session, address);
    CUresult result = CUDA_SUCCESS;
    for (unsigned index = 0; index < count && result == CUDA_SUCCESS; ++index)
      result = give_pointer_attribute(session, data[index], attributes[index], address, memory);
    return result;
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
  return enter_driver("cuMemGetAddressRange", [&](Session& session) {
    if (may_be_from_real_driver(session, address))
      return WARPDIFF_REAL_DRIVER(session.device(), cuMemGetAddressRange)(base, size, address);
    const std::optional<Allocation> memory =
        lacks_access(session, address) ? std::nullopt : memory_at(session, address);
    set_output(base, memory ? memory->begin : 0);  // either may be null
    set_output(size, memory ? memory->size : 0);
    return memory ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
  });
}

}  // extern "C"
}  // namespace warpdiff::cuda_api
