#include "cuda/session/mappings.hpp"

#include <bit>

#include "cuda/session/allocation_sites.hpp"

namespace warpdiff::cuda_api {
namespace {

using devices::Maker;
using devices::Mapping;
using devices::PhysicalMemory;

constexpr CUmemAllocationProp kPlainDeviceMemory{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                 .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};

bool is_the_device(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE && location.id == 0;
}

bool is_host_location(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_HOST || location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
}

// Whether no mapping reaches out of the range. They are those that touch it.
bool lie_within(const std::vector<Mapping>& mappings, const Extent& range) {
  return std::all_of(mappings.begin(), mappings.end(),
                     [&](const Mapping& one) { return range.contains(one.begin, one.size); });
}

std::uint64_t bytes_mapped_by(const std::vector<Mapping>& mappings) {
  std::uint64_t bytes = 0;
  for (const Mapping& one : mappings) bytes += one.size;
  return bytes;
}

}  // namespace

void refuse_if_sharing_memory(std::string_view call) {
  constexpr std::array<std::string_view, 5> kNameParts{"ShareableHandle", "MemPoolExport", "MemPoolImport",
                                                       "cuMulticast", "cuMemMapArray"};
  for (const std::string_view part : kNameParts) {
    if (call.find(part) != std::string_view::npos)
      throw Error("unsupported {} call: {}", gpu::is_driver_function(call) ? "driver" : "runtime", call);
  }
}

// The other cases of a batch would not learn of a change, and their recorded kernels may use what this one unmaps.
void Mappings::require_running_alone() {
  constexpr const char* kWhy = "it manages virtual memory";
  if (!runs_alone()) rerun_alone(kWhy);
  session_.result().obstacles.must_run_alone = kWhy;
}

// Reservations.

CUresult Mappings::granularity(std::size_t* bytes, const CUmemAllocationProp* properties,
                               CUmemAllocationGranularity_flags which) {
  if (bytes == nullptr || properties == nullptr || which > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
    return CUDA_ERROR_INVALID_VALUE;
  // Other properties get the same answer here. It is cuMemCreate that refuses them.
  const bool is_valid = properties->type == CU_MEM_ALLOCATION_TYPE_PINNED && is_the_device(properties->location);
  *bytes = memory_.granularity(is_valid ? *properties : kPlainDeviceMemory, which);
  return CUDA_SUCCESS;
}

CUresult Mappings::reserve(CUdeviceptr* address, std::size_t size, std::size_t alignment, Address hint) {
  const std::size_t granule = memory_.granularity(kPlainDeviceMemory, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  constexpr std::size_t kAllAddresses = std::size_t{1} << 47;
  if (address == nullptr || size == 0 || size % granule != 0 || hint % granule != 0 ||
      (alignment != 0 && !std::has_single_bit(alignment)))
    return CUDA_ERROR_INVALID_VALUE;
  if (size >= kAllAddresses || alignment >= kAllAddresses) return CUDA_ERROR_OUT_OF_MEMORY;
  require_running_alone();
  devices::Reservation wanted{{.begin = hint, .size = size, .name = session_.name_for("cuMemAddressReserve")}};
  if (const CUresult result = memory_.reserve(wanted, alignment); result != CUDA_SUCCESS) return result;
  AllocationSites::instance().note_allocation(wanted.begin);
  *address = wanted.begin;
  return CUDA_SUCCESS;
}

CUresult Mappings::free_reservation(const Extent& range) {
  const devices::Reservation* reservation = memory_.reservation_at(range.begin);
  if (reservation == nullptr || reservation->begin != range.begin || reservation->size != range.size ||
      !memory_.mappings_touching(range).empty())
    return CUDA_ERROR_INVALID_VALUE;
  note_freed(range.begin, reservation->maker);
  session_.device().state().note_freed({*reservation});
  memory_.free_reservation(range.begin);
  return CUDA_SUCCESS;
}

// Physical memory.

CUresult Mappings::create(Handle* handle, std::size_t size, const CUmemAllocationProp* properties) {
  if (handle == nullptr || properties == nullptr || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
    return CUDA_ERROR_INVALID_VALUE;
  if (is_host_location(properties->location)) throw Error("unsupported driver call: cuMemCreate for host memory");
  if ((properties->allocFlags.usage & CU_MEM_CREATE_USAGE_TILE_POOL) != 0)
    throw Error("unsupported driver call: cuMemCreate for the tiles of sparse arrays");
  if (properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE && properties->location.id != 0)
    return CUDA_ERROR_INVALID_DEVICE;
  if (!is_the_device(properties->location) || size == 0 ||
      size % memory_.granularity(*properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) != 0)
    return CUDA_ERROR_INVALID_VALUE;
  if (size >= Session::kAbsurdSize) return CUDA_ERROR_OUT_OF_MEMORY;
  require_running_alone();
  if (const CUresult result = memory_.create(*handle, size, *properties); result != CUDA_SUCCESS) return result;
  ++session_.user_allocations_;
  AllocationSites::instance().note_allocation(*handle);
  return CUDA_SUCCESS;
}

// The driver's behaviour is undefined for a stale handle, so that is a finding even if the program checks the result.
PhysicalMemory* Mappings::find_referenced(const char* call, Handle handle) {
  const auto found = memory_.physical_memory().find(handle);
  if (found != memory_.physical_memory().end() && found->second.references != 0) return &found->second;
  if (handle != 0) {
    const std::string failure = fmt::format("{} is given an invalid handle", call);
    session_.device().state().report(
        host_finding(Kind::cuda_error, failure, failure + ": it has been released, or it is not from cuMemCreate"));
  }
  return nullptr;
}

CUresult Mappings::properties_of(CUmemAllocationProp* properties, Handle handle) {
  const auto found = memory_.physical_memory().find(handle);
  if (properties == nullptr || found == memory_.physical_memory().end()) return CUDA_ERROR_INVALID_VALUE;
  *properties = found->second.properties;
  return CUDA_SUCCESS;
}

CUresult Mappings::retain(Handle* handle, Address address) {
  const Mapping* mapping = memory_.mapping_at(address);
  if (handle == nullptr || mapping == nullptr) return CUDA_ERROR_INVALID_VALUE;
  ++mapping->memory->references;
  *handle = mapping->memory->handle;
  return CUDA_SUCCESS;
}

CUresult Mappings::release(Handle handle) {
  PhysicalMemory* memory = find_referenced("cuMemRelease", handle);
  if (memory == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (memory->references == 1 && memory->mappings == 0) note_freed(handle, memory->maker);
  memory_.release(*memory);
  return CUDA_SUCCESS;
}

// Mappings.

CUresult Mappings::map(const Extent& range, std::size_t offset, Handle handle) {
  PhysicalMemory* memory = find_referenced("cuMemMap", handle);
  if (memory == nullptr || range.size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (offset != 0 || range.size != memory->size) return CUDA_ERROR_NOT_SUPPORTED;
  const std::size_t granule = memory_.granularity(memory->properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  if (range.begin % granule != 0 || !memory_.is_reserved(range) || !memory_.mappings_touching(range).empty())
    return CUDA_ERROR_INVALID_VALUE;
  memory_.map(range.begin, *memory, session_.name_for("cuMemMap"));
  return CUDA_SUCCESS;
}

// CUDA does not promise to wait for the work that uses the memory, so any that is unfinished races with the call.
CUresult Mappings::unmap(const Extent& range) {
  if (range.size == 0 || !memory_.is_reserved(range)) return CUDA_ERROR_INVALID_VALUE;
  const std::vector<Mapping> mappings = memory_.mappings_touching(range);
  if (!lie_within(mappings, range)) return CUDA_ERROR_INVALID_VALUE;
  if (mappings.empty()) return CUDA_SUCCESS;
  require_running_alone();
  session_.streams().order_graph_memory({.call = "cuMemUnmap", .stream = kHost, .timing = Timing::synchronous},
                                        Operation::Type::release, range, [] {});
  session_.device().wait();
  for (const Mapping& mapping : mappings) {
    const PhysicalMemory& memory = *mapping.memory;
    if (memory.references == 0 && memory.mappings == 1) note_freed(memory.handle, memory.maker);
    unmap_now(mapping);
  }
  session_.streams().forget(range);
  update_allocations();
  return CUDA_SUCCESS;
}

void Mappings::unmap_now(const Mapping& mapping) {
  announce(mapping, CU_MEM_ACCESS_FLAGS_PROT_NONE, /*is_new_memory=*/false);
  session_.device().state().pieces.forget_touching(mapping);
  memory_.unmap(mapping.begin);
}

CUresult Mappings::set_access(const Extent& range, std::span<const CUmemAccessDesc> rights) {
  const auto is_valid = [](const CUmemAccessDesc& one) {
    return is_the_device(one.location) &&
           (one.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE || one.flags == CU_MEM_ACCESS_FLAGS_PROT_READ ||
            one.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  };
  if (std::ranges::any_of(rights, is_host_location, &CUmemAccessDesc::location)) return CUDA_ERROR_NOT_SUPPORTED;
  if (rights.empty() || !std::all_of(rights.begin(), rights.end(), is_valid) || range.size == 0 ||
      !memory_.is_reserved(range))
    return CUDA_ERROR_INVALID_VALUE;
  const CUmemAccess_flags access = rights.back().flags;
  const std::vector<Mapping> mappings = memory_.mappings_touching(range);
  if (!lie_within(mappings, range) || bytes_mapped_by(mappings) != range.size) return CUDA_ERROR_INVALID_VALUE;
  require_running_alone();
  if (std::any_of(mappings.begin(), mappings.end(), [&](const Mapping& one) { return one.access > access; }))
    session_.synchronize();
  for (const Mapping& mapping : mappings) {
    if (mapping.access != access) change_access(mapping, access);
  }
  return CUDA_SUCCESS;
}

// `mapping` is a copy, as it was before the change.
void Mappings::change_access(const Mapping& mapping, CUmemAccess_flags access) {
  CaseState& state = session_.device().state();
  const bool is_new = mapping.memory->is_new;
  memory_.set_access(mapping.begin, is_new ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : access);
  update_allocations();
  announce(mapping, access, is_new);
  if (is_new) session_.submit(Fill{.to = mapping.begin, .size = mapping.size, .byte = state.poison, .is_poison = true});
  if (access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) return;
  if (is_new) {
    session_.device().wait();
    memory_.set_access(mapping.begin, access);
  }
  if (access == CU_MEM_ACCESS_FLAGS_PROT_NONE) state.pieces.forget_touching(mapping);
  std::erase_if(state.pieces.to_poison(), [&](const Extent& piece) { return piece.overlaps(mapping); });
}

CUresult Mappings::get_access(unsigned long long* flags, const CUmemLocation* location, Address address) {
  const Mapping* mapping = memory_.mapping_at(address);
  if (flags == nullptr || location == nullptr || mapping == nullptr ||
      (!is_the_device(*location) && !is_host_location(*location)))
    return CUDA_ERROR_INVALID_VALUE;
  *flags = mapping->access;  // the driver gives the device's for the host too
  return CUDA_SUCCESS;
}

void Mappings::update_allocations() {
  memory_.list_in(session_.device().state().allocations);
  memory_.list_in(session_.device().persistent_allocations());
}

void Mappings::announce(const Mapping& before, CUmemAccess_flags access, bool is_new_memory) {
  if (session_.observer_ == nullptr) return;
  const HostAccessGuard::OpenPages open = session_.streams().open_pages();
  Mapping after = before;
  after.access = access;
  session_.observer_->on_mapping_change(before, after, is_new_memory);
}

// What a case leaves behind. AllocationSites knows a reservation by its address, and physical memory by its handle.

void Mappings::note_freed(Address key, Maker maker) {
  session_.forget_site(key, /*is_of_this_case=*/maker == Maker::is_running, maker == Maker::ended_early);
}

// Returns whether the caller must release it. `cost` is what it counts as if a case has abandoned it, and it stays.
bool Mappings::settle_one(Address key, Maker& maker, bool ran_to_end, const char* call, std::uint64_t cost) {
  AllocationSites& sites = AllocationSites::instance();
  const bool is_of_this_case = maker == Maker::is_running;
  if (is_of_this_case) maker = ran_to_end ? Maker::ran_to_end : Maker::ended_early;
  if (is_of_this_case && !ran_to_end) sites.note_abandoned(key);
  if (maker == Maker::ended_early && runs_alone() && sites.may_release(key)) {
    sites.note_released(key);
    return true;
  }
  if (!is_of_this_case) return false;
  BatchingObstacles& obstacles = session_.result().obstacles;
  obstacles.has_left_memory = true;
  if (ran_to_end) {
    sites.note_kept(key);
    obstacles.shared_state = fmt::format("memory from {} outlives a case", call);
  } else {
    sites.note_unreleased(cost);
  }
  return false;
}

void Mappings::settle(bool ran_to_end) {
  constexpr std::uint64_t kAddressesWorthAByte = 4096;  // so that a new process comes before addresses run out
  std::vector<Handle> unused_memory;
  for (auto& [handle, memory] : memory_.physical_memory()) {
    if (settle_one(handle, memory.maker, ran_to_end, "cuMemCreate", memory.size)) unused_memory.push_back(handle);
  }
  std::vector<Extent> unused_addresses;
  for (auto& [begin, reservation] : memory_.reservations()) {
    if (settle_one(begin, reservation.maker, ran_to_end, "cuMemAddressReserve",
                   reservation.size / kAddressesWorthAByte))
      unused_addresses.push_back(reservation);
  }
  if (unused_memory.empty() && unused_addresses.empty()) return;
  for (const Mapping& mapping : memory_.mappings_touching({.size = UINT64_MAX})) {
    if (std::ranges::binary_search(unused_memory, mapping.memory->handle) ||
        std::ranges::any_of(unused_addresses, [&](const Extent& range) { return range.overlaps(mapping); }))
      unmap_now(mapping);
  }
  for (const Handle handle : unused_memory) {
    while (memory_.physical_memory().contains(handle)) memory_.release(memory_.physical_memory().at(handle));
  }
  for (const Extent& range : unused_addresses) memory_.free_reservation(range.begin);
  memory_.list_in(session_.device().persistent_allocations());
}

}  // namespace warpdiff::cuda_api
