// The part of Session that allocates and copies.
#include "runtime/session.hpp"

namespace warpdiff::runtime {
namespace {

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

}  // namespace

Address Session::allocate(std::string_view name, std::size_t size, const void* contents, bool is_buffer) {
  CaseState& state = device_.state();
  const Address address = device_.allocate(size);
  state.allocations.insert({{address, size, std::string(name)}, is_buffer});
  if (contents != nullptr) {
    device_.write(address, {static_cast<const std::uint8_t*>(contents), size});
  } else {
    device_.poison(address, size);
  }
  return address;
}

cudaError_t Session::allocate_for_user(void** pointer, std::size_t size) {
  // No GPU has this much, so the size is a bug, most likely a negative count. Smaller ones may only be too much here.
  constexpr std::size_t kAbsurdSize = std::size_t{1} << 40;
  constexpr std::size_t kMostSurvivors = 20'000;
  if (pointer == nullptr) return cudaErrorInvalidValue;
  *pointer = nullptr;
  if (size >= kAbsurdSize) return cudaErrorMemoryAllocation;
  if (device_.survivors().all().size() >= kMostSurvivors) {
    throw Error("the target leaks: {} from cudaMalloc were never freed", count_of(kMostSurvivors, "allocation"));
  }
  if (size == 0) return cudaSuccess;
  *pointer = reinterpret_cast<void*>(allocate(fmt::format("cudaMalloc#{}", ++user_allocations_), size, nullptr, false));
  return cudaSuccess;
}

cudaError_t Session::free(void* pointer) {
  if (pointer == nullptr) return cudaSuccess;
  device_.synchronize();
  Allocations& allocations = device_.state().allocations;
  const Allocation* allocation = allocations.starting_at(address_of(pointer));
  if (allocation == nullptr) {
    if (!device_.uses_real_runtime()) return cudaErrorInvalidValue;
    return reinterpret_cast<cudaError_t (*)(void*)>(device_.real_runtime_function("cudaFree"))(pointer);
  }
  device_.release(*allocation);
  device_.survivors().erase(address_of(pointer));
  allocations.erase(address_of(pointer));
  return cudaSuccess;
}

cudaError_t Session::copy(const char* call, void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  if (kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  if (size == 0) return cudaSuccess;
  // With unified addressing, CUDA goes by the pointers where `kind` calls device memory host memory.
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice || is_device_memory(to);
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice || is_device_memory(from);
  if ((from_device && !check_range(call, "reads", from, size)) ||
      (to_device && !check_range(call, "writes", to, size)) || to == nullptr || from == nullptr) {
    return cudaErrorInvalidValue;
  }
  transfer(address_of(to), to_device, address_of(from), from_device, size);
  return cudaSuccess;
}

cudaError_t Session::copy_to_symbol(const void* symbol, const void* from, std::size_t size, std::size_t offset) {
  const auto to = symbol_range("cudaMemcpyToSymbol", symbol, size, offset);
  if (!to) return cudaErrorInvalidSymbol;
  const bool from_device = is_device_memory(from);
  if (from_device && !check_range("cudaMemcpyToSymbol", "reads", from, size)) return cudaErrorInvalidValue;
  transfer(*to, true, address_of(from), from_device, size);
  return cudaSuccess;
}

cudaError_t Session::copy_from_symbol(void* to, const void* symbol, std::size_t size, std::size_t offset) {
  const auto from = symbol_range("cudaMemcpyFromSymbol", symbol, size, offset);
  if (!from) return cudaErrorInvalidSymbol;
  const bool to_device = is_device_memory(to);
  if (to_device && !check_range("cudaMemcpyFromSymbol", "writes", to, size)) return cudaErrorInvalidValue;
  transfer(address_of(to), to_device, *from, true, size);
  return cudaSuccess;
}

cudaError_t Session::fill(void* to, int byte, std::size_t size) {
  if (size == 0) return cudaSuccess;
  if (!check_range("cudaMemset", "writes", to, size)) return cudaErrorInvalidValue;
  device_.fill(address_of(to), static_cast<std::uint8_t>(byte), size);
  return cudaSuccess;
}

bool Session::is_device_memory(const void* pointer) const {
  return device_.state().allocations.containing(address_of(pointer), 0) != nullptr;
}

bool Session::check_range(const char* call, const char* verb, const void* pointer, std::size_t size) {
  CaseState& state = device_.state();
  const Address address = address_of(pointer);
  if (state.allocations.containing(address, size) != nullptr) return true;
  if (device_.uses_real_runtime() && !is_device_memory(pointer)) return true;
  device_.synchronize();
  const Allocation* meant = state.allocations.nearest(address);
  const bool is_named = meant != nullptr && meant->is_buffer;
  state.report({Kind::out_of_bounds, named_place(fmt::format("{} {} {}", call, verb, is_named ? meant->name : "")),
                fmt::format("{} {} {} at {}", call, verb, count_of(size, "byte"), describe_address(address, meant))});
  state.outcome.tainted = true;
  return false;
}

std::optional<Address> Session::symbol_range(const char* call, const void* symbol, std::size_t size,
                                             std::size_t offset) {
  const Symbol* found = Registry::instance().find_symbol(symbol);
  if (found == nullptr) return std::nullopt;
  outcome().shared_state = "host code copies to or from a module variable";
  const Extent extent{device_.address_of(*found), found->size, demangle(found->name)};
  if (extent.contains(extent.begin + offset, size)) return extent.begin + offset;
  device_.state().report(
      {Kind::out_of_bounds, named_place(call + extent.name),
       fmt::format("{} copies {} at {}", call, count_of(size, "byte"), extent.describe(extent.begin + offset))});
  outcome().tainted = true;
  return std::nullopt;
}

void Session::transfer(Address to, bool to_device, Address from, bool from_device, std::size_t size) {
  auto* host_to = reinterpret_cast<std::uint8_t*>(to);
  const auto* host_from = reinterpret_cast<const std::uint8_t*>(from);
  if ((to_device && from_device) || device_.uses_real_runtime()) {
    device_.copy(to, from, size);  // the real driver tells any pointers apart
  } else if (to_device) {
    device_.write(to, {host_from, size});
  } else if (from_device) {
    device_.read({host_to, size}, from);
  } else {
    std::memmove(host_to, host_from, size);
  }
}

}  // namespace warpdiff::runtime
