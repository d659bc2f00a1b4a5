#include "devices/sim/memory/simulated_virtual_memory.hpp"

#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace warpdiff::sim {

bool SimulatedVirtualMemory::is_free(Address begin, std::uint64_t size) const {
  const Extent all{.begin = kFirstReservedAddress, .size = kEndOfReservedAddresses - kFirstReservedAddress};
  const auto next = reserved().lower_bound(begin);
  return all.contains(begin, size) && reservation_at(begin) == nullptr &&
         (next == reserved().end() || next->first >= begin + size);
}

// Addresses are used again only once all have been used, so that a stale pointer points to nothing.
CUresult SimulatedVirtualMemory::reserve_on_device(devices::Reservation& wanted, std::size_t alignment) {
  constexpr std::uint64_t kGap = 145 * kGranule;  // not a power of two, as the gaps between other objects
  alignment = std::max(alignment, kGranule);
  if (wanted.begin % alignment == 0 && is_free(wanted.begin, wanted.size)) return CUDA_SUCCESS;
  const auto fits_after = [&](Address end) {
    wanted.begin = align_up(end + kGap, alignment);
    if (!is_free(wanted.begin - kGap, wanted.size + 2 * kGap)) return false;
    next_address_ = wanted.begin + wanted.size;
    return true;
  };
  if (fits_after(next_address_) || fits_after(kFirstReservedAddress)) return CUDA_SUCCESS;
  for (const auto& [begin, other] : reserved()) {
    if (fits_after(begin + other.size)) return CUDA_SUCCESS;
  }
  throw Error(
      "unsupported: cuMemAddressReserve asks for {}, which the simulator's 16 TiB of addresses have no room for",
      count_of(wanted.size, "byte"));
}

CUresult SimulatedVirtualMemory::create_on_device(devices::PhysicalMemory& memory) {
  const unsigned types = memory.properties.requestedHandleTypes;
  if ((types & (CU_MEM_HANDLE_TYPE_WIN32 | CU_MEM_HANDLE_TYPE_WIN32_KMT)) != 0) return CUDA_ERROR_INVALID_VALUE;
  // Programs try a fabric handle, and fall back to this type.
  if ((types & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != 0) return CUDA_ERROR_NOT_SUPPORTED;
  memory.on_device = memory_.allocate(memory.size);
  return CUDA_SUCCESS;
}

void SimulatedVirtualMemory::destroy_on_device(const devices::PhysicalMemory& memory) {
  announce(observers_, &Observer::on_release, Extent{.begin = memory.on_device, .size = memory.size});
  memory_.release(memory.on_device);
}

void SimulatedVirtualMemory::set_access_on_device(const devices::Mapping& mapping, CUmemAccess_flags access) {
  if (access == mapping.access) return;
  const Address from = mapping.memory->on_device;
  // The checks know memory only by its address, so they would miss what happens through the other one.
  if (const devices::Mapping* other = mapping_at(from); other != nullptr && from != mapping.begin) {
    throw Error(
        "unsupported on the simulator: cuMemSetAccess makes the same memory accessible at two addresses, as {} and as "
        "{}; unmap the first before giving access to the second",
        other->name, mapping.name);
  }
  const Address to = access == CU_MEM_ACCESS_FLAGS_PROT_NONE
                         ? memory_.unmap(from)
                         : memory_.map(from, mapping.begin, access == CU_MEM_ACCESS_FLAGS_PROT_READ);
  mapping.memory->on_device = to;
  if (to != from) announce(observers_, &Observer::on_move, to, from, mapping.size);
}

}  // namespace warpdiff::sim
