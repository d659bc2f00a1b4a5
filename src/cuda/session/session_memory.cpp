// The part of Session that allocates and frees.
#include "cuda/driver/errors.hpp"
#include "cuda/graphs/case_graphs.hpp"
#include "cuda/session/allocation_sites.hpp"
#include "cuda/session/memory_pools.hpp"
#include "cuda/session/placements.hpp"
#include "cuda/session/session.hpp"
#include "devices/faults.hpp"
#include "support/text.hpp"

namespace warpdiff::cuda_api {
namespace {

const char* freeing_call(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::pinned: return "cudaFreeHost";
    case MemoryKind::registered: return "cudaHostUnregister";
    default: return "cudaFree";
  }
}

// Extent is a base class, whose fields a designated initialiser cannot name.
Allocation make_allocation(Extent extent, MemoryKind kind, unsigned flags = 0) {
  Allocation allocation{std::move(extent)};
  allocation.kind = kind;
  allocation.flags = flags;
  return allocation;
}

Free free_of(const Allocation& allocation) {
  return {
      .address = allocation.begin, .size = allocation.size, .kind = allocation.kind, .is_buffer = allocation.is_buffer};
}

// `allocation` is the live one that starts at the address, if any.
std::string why_not_freed(const CaseState& state, Address address, const Allocation* allocation, bool is_unallocated) {
  if (allocation == nullptr) {
    return "no allocation starts at " + describe_address(state, address, state.allocations.nearest(address));
  }
  if (allocation->is_variable()) return allocation->name + " is a variable";
  if (allocation->is_mapped) return allocation->name + " must be released with cuMemUnmap";
  if (is_unallocated) return allocation->name + " belongs to a graph, and is not allocated at this point";
  return fmt::format("{} must be released with {}", allocation->name, freeing_call(allocation->kind));
}

}  // namespace

Address Session::allocate(std::string_view name, std::size_t size, const void* contents, bool is_buffer) {
  CaseState& state = device_.state();
  Address address = 0;
  submit(Allocate{.address = &address, .size = size, .kind = MemoryKind::device, .name = name});
  Allocation& added = state.allocations.insert_at(address);
  added.size = size;
  added.name.append(name);
  added.is_buffer = is_buffer;
  if (contents != nullptr) {
    submit(Upload{.to = address, .from = {static_cast<const std::uint8_t*>(contents), size}});
  } else {
    submit(Fill{.to = address, .size = size, .byte = state.poison, .is_poison = true});
  }
  return address;
}

// Also clears `*pointer`.
cudaError_t Session::check_allocation(const char* call, void** pointer, std::size_t size) {
  constexpr std::size_t kMostPersistent = 20'000;
  if (pointer == nullptr) return cudaErrorInvalidValue;
  *pointer = nullptr;
  if (size >= kAbsurdSize) return cudaErrorMemoryAllocation;
  if (device_.persistent_allocations().all().size() >= kMostPersistent) {
    throw Error("the target leaks: {} from {} were never freed; use t.output, or free in a destructor",
                count_of(kMostPersistent, "allocation"), call);
  }
  return cudaSuccess;
}

cudaError_t Session::allocate_for_user(const char* call, void** pointer, std::size_t size, MemoryKind kind,
                                       unsigned flags) {
  if (const cudaError_t status = check_allocation(call, pointer, size); status != cudaSuccess || size == 0)
    return status;
  if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(*this)) return *refusal;
  if (kind == MemoryKind::device) {
    *pointer = reinterpret_cast<void*>(allocate(name_for(call), size, /*contents=*/nullptr, /*is_buffer=*/false));
    AllocationSites::instance().note_allocation(reinterpret_cast<Address>(*pointer));
    return cudaSuccess;
  }
  const std::string name = name_for(call);
  Address address = 0;
  submit(Allocate{.address = &address, .size = size, .kind = kind, .name = name});
  streams_.add_host_memory(
      device_.state().allocations.insert(make_allocation({.begin = address, .size = size, .name = name}, kind, flags)));
  AllocationSites::instance().note_allocation(address);
  // The host writes the poison. After a poison Fill the device would count the memory as unwritten for ever, since it
  // does not see the host's stores.
  *pointer = std::memset(reinterpret_cast<void*>(address), device_.state().poison, size);
  return cudaSuccess;
}

cudaError_t Session::allocate_in_order(const Issue& issue, void** pointer, std::size_t size) {
  return allocate_from_pool(issue, pointer, size, MemoryPools::instance().current_of_device());
}

cudaError_t Session::allocate_from_pool(const Issue& issue, void** pointer, std::size_t size, StreamOrderedPool& pool) {
  if (const cudaError_t status = check_allocation(issue.call, pointer, size); status != cudaSuccess || size == 0)
    return status;
  if (Captures* captures = captures_on(*this, issue.stream)) {
    if (pool.kind == MemoryKind::device) return captures->add_allocation(issue, pointer, size);
    throw Error("unsupported: {} from a pool of host or managed memory, during a stream capture", issue.call);
  }
  if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(*this)) return *refusal;
  if (pool.device_access != cudaMemAccessFlagsProtReadWrite) {
    throw Error("unsupported: {} from a pool that the device may not read and write; call cudaMemPoolSetAccess first",
                issue.call);
  }
  if (pool.limit != 0 && !has_room_in(pool, size)) return cudaErrorMemoryAllocation;
  CaseState& state = device_.state();
  Allocation allocation = make_allocation({.size = size, .name = name_for(issue.call)}, pool.kind);
  allocation.pool = pool.number;
  allocation.is_stream_ordered = true;
  const Allocate allocate{.address = &allocation.begin, .size = size, .kind = pool.kind, .name = allocation.name};
  if (allocation.is_host_visible()) {
    submit(allocate);
    streams_.add_host_memory(state.allocations.insert(allocation));
    std::memset(reinterpret_cast<void*>(allocation.begin), state.poison, size);  // as in allocate_for_user
  }
  const HostAccessGuard::OpenPages open = streams_.open_pages();
  streams_.check_host_accesses();
  const auto run = [&](const auto& command) {
    if (observer_ != nullptr) observer_->before(issue.stream, command);
    device_.submit(command);
    if (observer_ != nullptr) observer_->after(issue.stream, command);
  };
  if (!allocation.is_host_visible()) {
    run(allocate);
    state.allocations.insert(allocation);
    run(Fill{.to = allocation.begin, .size = size, .byte = state.poison, .is_poison = true});
  }
  streams_.order_allocation(issue, allocation);
  pool.note_allocation(size);
  AllocationSites::instance().note_allocation(allocation.begin);
  *pointer = reinterpret_cast<void*>(allocation.begin);
  return cudaSuccess;
}

// A pool's limit is on what it reserves. Between the limit and its next step, a GPU may go either way.
bool Session::has_room_in(const StreamOrderedPool& pool, std::size_t size) const {
  const std::uint64_t reserved = align_up(pool.used + size, StreamOrderedPool::kStep);
  if (reserved <= pool.limit) return true;
  if (reserved > align_up(pool.limit, StreamOrderedPool::kStep)) return false;
  note_pool_size_used();
  return true;
}

void Session::note_pool_size_used() const {
  result().note_unchecked("pool-size",
                          "the program depends on how much memory a pool reserves, which warpdiff takes to be the "
                          "bytes in use, rounded up to 32 MiB");
}

cudaError_t Session::reserve_for_graph(const char* call, void** pointer, std::size_t size) {
  if (const cudaError_t status = check_allocation(call, pointer, size); status != cudaSuccess) return status;
  Allocation allocation = make_allocation({.size = size, .name = name_for(call)}, MemoryKind::device);
  allocation.is_stream_ordered = true;
  submit(Allocate{.address = &allocation.begin, .size = size, .name = allocation.name});
  *pointer = reinterpret_cast<void*>(device_.state().allocations.insert(std::move(allocation)).begin);
  return cudaSuccess;
}

cudaError_t Session::register_host_memory(void* pointer, std::size_t size, unsigned flags) {
  if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(*this)) return *refusal;
  Allocations& allocations = device_.state().allocations;
  Allocation wanted =
      make_allocation({.begin = reinterpret_cast<Address>(pointer), .size = size}, MemoryKind::registered, flags);
  if (pointer == nullptr || size == 0 || wanted.begin + size < size) return cudaErrorInvalidValue;
  for (std::size_t index = allocations.all().size(); index-- > 0;) {
    const Allocation& known = allocations.all()[index];
    if (!known.overlaps(wanted)) continue;
    if (known.kind != MemoryKind::registered) return cudaErrorInvalidValue;
    if (!known.is_abandoned) return cudaErrorHostMemoryAlreadyRegistered;
    release(known);  // its owner must be gone, since the same memory is being registered again
  }
  if (device_.region_of(wanted.begin) != Region::foreign) return cudaErrorInvalidValue;
  result().obstacles.shared_state = "it registers host memory";  // which the driver does for the whole process
  wanted.name = name_for("cudaHostRegister");
  const cudaError_t status = device_.register_host_memory(wanted);
  if (status != cudaSuccess) return status;
  const HostAccessGuard::OpenPages open = streams_.open_pages();
  if (observer_ != nullptr)
    observer_->after(kHost, Allocate{.address = &wanted.begin, .size = size, .kind = wanted.kind, .name = wanted.name});
  streams_.add_host_memory(allocations.insert(std::move(wanted)));
  return cudaSuccess;
}

cudaError_t Session::free(const char* call, void* pointer, std::initializer_list<MemoryKind> kinds) {
  if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(*this)) return *refusal;
  const bool unregisters = *kinds.begin() == MemoryKind::registered;
  if (pointer == nullptr) return unregisters ? cudaErrorInvalidValue : cudaSuccess;
  CaseState& state = device_.state();
  const auto address = reinterpret_cast<Address>(pointer);
  if (const Allocation* ordered = state.allocations.starting_at(address);
      ordered != nullptr && ordered->is_stream_ordered && *kinds.begin() == MemoryKind::device) {
    return order_free({.call = call, .stream = kHost}, *ordered);
  }
  // The device waits before it gives the memory to anyone else. But the driver's part of an array is destroyed next,
  // and while this case is parked, another may free the same persistent allocation.
  const Allocation* found = state.allocations.starting_at(address);
  if (std::string_view(call) == "cudaFree" && found != nullptr && !found->is_persistent) {
    streams_.synchronize_device_for_program();
  } else {
    synchronize();
  }
  const Allocation* allocation = state.allocations.starting_at(address);
  if (allocation != nullptr && !allocation->is_mapped &&
      std::find(kinds.begin(), kinds.end(), allocation->kind) != kinds.end()) {
    release(*allocation);
    return cudaSuccess;
  }
  if (has_forwarded() && allocation == nullptr && device_.region_of(address) == Region::foreign) {
    using Release = cudaError_t (*)(void*);
    return reinterpret_cast<Release>(forward(freeing_call(*kinds.begin())))(pointer);
  }
  // Not a finding: programs do unregister memory that may not be registered, and then collect the error.
  if (unregisters) return allocation_at(pointer) != nullptr ? cudaErrorInvalidValue : cudaErrorHostMemoryNotRegistered;
  return refuse_free(call, address, allocation);
}

cudaError_t Session::free_in_order(const Issue& issue, void* pointer) {
  if (pointer == nullptr) return cudaSuccess;
  if (Captures* captures = captures_on(*this, issue.stream)) return captures->add_free(issue, pointer);
  if (const std::optional<cudaError_t> refusal = refuse_if_unsafe(*this)) return *refusal;
  const auto address = reinterpret_cast<Address>(pointer);
  const Allocation* allocation = device_.state().allocations.starting_at(address);
  if (allocation != nullptr && !allocation->is_mapped &&
      (allocation->kind == MemoryKind::device || allocation->is_stream_ordered))
    return order_free(issue, *allocation);
  if (allocation != nullptr && allocation->kind == MemoryKind::managed) return cudaErrorNotSupported;
  return free(issue.call, pointer, {MemoryKind::device});  // which fails, unless a forwarded call made the memory
}

cudaError_t Session::order_free(const Issue& issue, const Allocation& allocation) {
  // A case must not be parked once it has found the memory still allocated.
  if (allocation.is_persistent && !runs_alone()) device_.wait();
  if (!is_still_allocated(allocation)) {
    forget(allocation);
    return cudaSuccess;
  }
  if (GraphAllocation* of_graph = GraphMemory::of(device_).find(allocation.begin)) {
    if (!of_graph->is_allocated) return refuse_free(issue.call, allocation.begin, &allocation);
    graphs().free(issue, *of_graph);
    return cudaSuccess;
  }
  streams_.order_free(issue, free_of(allocation), [this, address = allocation.begin] {
    forget(*device_.state().allocations.starting_at(address));
  });
  return cudaSuccess;
}

cudaError_t Session::refuse_free(const char* call, Address address, const Allocation* allocation) {
  CaseState& state = device_.state();
  // A finding even if the host collects the error: had the address been reused, the call would free another allocation.
  const std::string failure = describe_failed_call(reported_name(call), cudaErrorInvalidValue);
  const GraphAllocation* of_graph = GraphMemory::of(device_).find(address);
  const bool is_unallocated = of_graph != nullptr && !of_graph->is_allocated;
  state.report(host_finding(Kind::cuda_error, failure,
                            failure + ": " + why_not_freed(state, address, allocation, is_unallocated)));
  return cudaErrorInvalidValue;
}

void Session::free_user_allocations() {
  synchronize();
  const Allocations& allocations = device_.state().allocations;
  for (std::size_t index = allocations.all().size(); index-- > 0;) {
    const Allocation& allocation = allocations.all()[index];
    const bool is_of_no_context = allocation.is_mapped || allocation.pool != 0;
    if (!allocation.is_buffer && !allocation.is_variable() && !is_of_no_context) release(allocation);
  }
}

Address Session::make_accessible(const Symbol& symbol) {
  result().obstacles.uses_variable = true;
  if (symbol.is_managed) result().obstacles.shared_state = "host code uses the variable " + demangle(symbol.name);
  const Address address = address_of(symbol);
  Allocations& allocations = device_.state().allocations;
  if (allocations.starting_at(address) == nullptr) {
    const MemoryKind kind = symbol.is_managed ? MemoryKind::managed_variable : MemoryKind::variable;
    const Allocation& variable = allocations.insert(
        make_allocation({.begin = address, .size = symbol.size, .name = demangle(symbol.name)}, kind));
    if (symbol.is_managed) streams_.add_host_memory(variable);
  }
  return address;
}

const Allocation* Session::allocation_at(const void* pointer) const {
  return device_.state().allocations.containing(reinterpret_cast<Address>(pointer), 1);
}

void Session::submit_free(const Allocation& allocation) { submit(free_of(allocation)); }

// Another case of the batch may have freed a persistent allocation already.
bool Session::is_still_allocated(const Allocation& allocation) {
  return !allocation.is_persistent || device_.persistent_allocations().starting_at(allocation.begin) != nullptr;
}

// This and `forget` take a copy, since the argument may be an element of the maps that they erase from.
void Session::release(Allocation allocation) {
  if (is_still_allocated(allocation)) submit_free(allocation);
  forget(std::move(allocation));
}

void Session::forget(Allocation allocation) {
  CaseState& state = device_.state();
  streams_.forget(allocation);
  forget_site(allocation.begin, /*is_of_this_case=*/!allocation.is_persistent, allocation.is_abandoned);
  if (allocation.pool != 0 && is_still_allocated(allocation))
    MemoryPools::instance().note_free(allocation.pool, allocation.size);
  if (allocation.is_stream_ordered) GraphMemory::of(device_).forget(allocation.begin);
  if (allocation.kind == MemoryKind::managed) Placements::instance().forget(allocation.begin);
  device_.persistent_allocations().erase(allocation.begin);
  state.allocations.erase(allocation.begin);
  state.pieces.forget_within(allocation);
  state.note_freed(std::move(allocation));
}

}  // namespace warpdiff::cuda_api
