// The part of Session that allocates and frees.
#include "cuda/session/session.hpp"
#include "devices/faults.hpp"
#include "support/text.hpp"

namespace warpdiff::cuda_api {
namespace {

const char* releasing_call(MemoryKind kind) {
  return kind == MemoryKind::pinned       ? "cudaFreeHost"
         : kind == MemoryKind::registered ? "cudaHostUnregister"
                                          : "cudaFree";
}

// `allocation` is the live one that starts at the address, if any.
std::string why_not_released(const CaseState& state, Address address, const Allocation* allocation) {
  if (allocation == nullptr) {
    return "nothing starts at " + describe_address(state, address, state.allocations.nearest(address));
  }
  if (allocation->is_variable()) return allocation->name + " is a variable";
  return fmt::format("{} is for {} to release", allocation->name, releasing_call(allocation->kind));
}

}  // namespace

Address Session::allocate(std::string_view name, std::size_t size, const void* contents, bool is_buffer) {
  CaseState& state = device_.state();
  Address address = 0;
  submit(Allocate{.address = &address, .size = size, .kind = MemoryKind::device, .name = name});
  state.allocations.insert({{address, size, std::string(name)}, is_buffer});
  if (contents != nullptr) {
    submit(Upload{.to = address, .from = {static_cast<const std::uint8_t*>(contents), size}});
  } else {
    submit(Fill{.to = address, .size = size, .byte = state.poison, .is_poison = true});
  }
  return address;
}

cudaError_t Session::allocate_for_user(const char* call, void** pointer, std::size_t size, MemoryKind kind,
                                       unsigned flags) {
  // No GPU has this much, so the size is a bug, most likely a negative count. Smaller ones may only be too much here.
  constexpr std::size_t kAbsurdSize = std::size_t{1} << 40;
  constexpr std::size_t kMostPersistent = 20'000;
  if (pointer == nullptr) return cudaErrorInvalidValue;
  *pointer = nullptr;
  if (size >= kAbsurdSize) return cudaErrorMemoryAllocation;
  if (device_.persistent_allocations().all().size() >= kMostPersistent) {
    throw Error(
        "the target leaks: {} from {} were never freed; a case that is discarded or fails skips the cudaFree at its "
        "end, so use t.output, or free in a destructor",
        count_of(kMostPersistent, "allocation"), call);
  }
  if (size == 0) return cudaSuccess;
  if (kind == MemoryKind::device) {
    *pointer = reinterpret_cast<void*>(allocate(name_for(call), size, nullptr, false));
    return cudaSuccess;
  }
  const std::string name = name_for(call);
  Address address = 0;
  submit(Allocate{.address = &address, .size = size, .kind = kind, .name = name});
  device_.state().allocations.insert({{address, size, name}, /*is_buffer=*/false, kind, flags});
  // Not the device's poison: it would never see the host write over it.
  *pointer = std::memset(reinterpret_cast<void*>(address), device_.state().poison, size);
  return cudaSuccess;
}

cudaError_t Session::register_host_memory(void* pointer, std::size_t size, unsigned flags) {
  Allocations& allocations = device_.state().allocations;
  Allocation wanted{{reinterpret_cast<Address>(pointer), size, {}}, false, MemoryKind::registered, flags};
  if (pointer == nullptr || size == 0 || wanted.begin + size < size) return cudaErrorInvalidValue;
  synchronize();
  for (std::size_t index = allocations.all().size(); index-- > 0;) {
    const Allocation& known = allocations.all()[index];
    if (!known.overlaps(wanted)) continue;
    if (known.kind != MemoryKind::registered) return cudaErrorInvalidValue;
    if (!known.is_abandoned) return cudaErrorHostMemoryAlreadyRegistered;
    release(known);  // its owner is gone, or the same memory would not come up again
  }
  if (device_.region_of(wanted.begin) != Region::foreign) return cudaErrorInvalidValue;
  result().obstacles.shared_state = "it registers host memory";  // which the driver does for the whole process
  wanted.name = name_for("cudaHostRegister");
  const cudaError_t status = device_.register_host_memory(wanted);
  if (status != cudaSuccess) return status;
  if (observer_ != nullptr)
    observer_->after(Allocate{.address = &wanted.begin, .size = size, .kind = wanted.kind, .name = wanted.name});
  allocations.insert(std::move(wanted));
  return cudaSuccess;
}

cudaError_t Session::free(const char* call, void* pointer, std::initializer_list<MemoryKind> kinds) {
  const bool unregisters = *kinds.begin() == MemoryKind::registered;
  if (pointer == nullptr) return unregisters ? cudaErrorInvalidValue : cudaSuccess;
  synchronize();
  CaseState& state = device_.state();
  const auto address = reinterpret_cast<Address>(pointer);
  const Allocation* allocation = state.allocations.starting_at(address);
  if (allocation != nullptr && std::find(kinds.begin(), kinds.end(), allocation->kind) != kinds.end()) {
    release(*allocation);
    return cudaSuccess;
  }
  if (has_forwarded() && allocation == nullptr && device_.region_of(address) == Region::foreign) {
    using Release = cudaError_t (*)(void*);
    return reinterpret_cast<Release>(forward(releasing_call(*kinds.begin())))(pointer);
  }
  // Programs do unregister memory just in case, and then collect the error.
  if (unregisters) return allocation_at(pointer) != nullptr ? cudaErrorInvalidValue : cudaErrorHostMemoryNotRegistered;
  // Even if the host collects the error: had the address been handed out again, this would free that allocation.
  const std::string failure = fmt::format("{} failed with cudaErrorInvalidValue", call);
  state.report(host_finding(Kind::cuda_error, failure, failure + ": " + why_not_released(state, address, allocation)));
  return cudaErrorInvalidValue;
}

void Session::free_user_allocations() {
  synchronize();
  const std::vector<Allocation>& allocations = device_.state().allocations.all();
  for (std::size_t index = allocations.size(); index-- > 0;) {
    if (!allocations[index].is_buffer && !allocations[index].is_variable()) release(allocations[index]);
  }
}

Address Session::expose(const Symbol& symbol) {
  result().obstacles.shared_state = "host code uses the variable " + demangle(symbol.name);
  const Address address = address_of(symbol);
  Allocations& allocations = device_.state().allocations;
  if (allocations.starting_at(address) == nullptr) {
    const MemoryKind kind = symbol.is_managed ? MemoryKind::managed_variable : MemoryKind::variable;
    allocations.insert({{address, symbol.size, demangle(symbol.name)}, false, kind});
  }
  return address;
}

const Allocation* Session::allocation_at(const void* pointer) const {
  return device_.state().allocations.containing(reinterpret_cast<Address>(pointer), 1);
}

void Session::keep(Allocation allocation, bool ran_to_end) {
  Allocations& persistent_allocations = device_.persistent_allocations();
  if (allocation.is_persistent || persistent_allocations.starting_at(allocation.begin) != nullptr) return;
  if (ran_to_end && !allocation.is_variable()) {
    const std::string_view name = allocation.name;
    result().obstacles.shared_state = fmt::format("memory from {} outlives a case", name.substr(0, name.find('#')));
  }
  allocation.is_persistent = true;
  allocation.is_abandoned = !ran_to_end;
  persistent_allocations.insert(std::move(allocation));
}

void Session::submit_free(const Allocation& allocation) {
  submit(Free{.address = allocation.begin,
              .size = allocation.size,
              .kind = allocation.kind,
              .is_buffer = allocation.is_buffer});
}

// By value, since it may be an element of what this changes.
void Session::release(Allocation allocation) {
  CaseState& state = device_.state();
  // Another case of the batch may have been first.
  if (!allocation.is_persistent || device_.persistent_allocations().starting_at(allocation.begin) != nullptr)
    submit_free(allocation);
  device_.persistent_allocations().erase(allocation.begin);
  state.allocations.erase(allocation.begin);
  state.pieces.forget_within(allocation);
  state.note_freed(std::move(allocation));
}

}  // namespace warpdiff::cuda_api
