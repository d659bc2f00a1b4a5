#include "devices/gpu/shipped_device.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "devices/faults.hpp"
#include "support/error.hpp"

namespace warpdiff::gpu {

void ShippedDevice::end_case() {
  for (const devices::Allocation& freed : quarantine_) context_.pool(freed.kind).release(freed.begin, freed.size);
  quarantine_.clear();
  quarantined_bytes_ = 0;
}

cudaError_t ShippedDevice::register_host_memory(const devices::Allocation& allocation) {
  if (attribute(cudaDevAttrCanUseHostPointerForRegisteredMem) == 0) {
    throw Error("unsupported runtime call: cudaHostRegister, on a GPU that gives such memory a second address");
  }
  return static_cast<cudaError_t>(driver().cuMemHostRegister(reinterpret_cast<void*>(allocation.begin), allocation.size,
                                                             allocation.flags | CU_MEMHOSTREGISTER_DEVICEMAP));
}

void ShippedDevice::release(const devices::Allocation& allocation) {
  constexpr std::size_t kMostQuarantinedBytes = 512 << 10;
  const std::size_t bytes = allocation.size + 2 * MemoryPool::kGuardBytes;
  if (allocation.kind == MemoryKind::registered) {
    context_.check(driver().cuMemHostUnregister(reinterpret_cast<void*>(allocation.begin)), "cuMemHostUnregister");
  } else if (allocation.is_buffer || quarantined_bytes_ + bytes > kMostQuarantinedBytes) {
    context_.pool(allocation.kind).release(allocation.begin, allocation.size);
  } else {
    quarantine_.push_back(allocation);
    quarantined_bytes_ += bytes;
  }
}

void ShippedDevice::write(Address to, ByteView from) {
  transfer(to, reinterpret_cast<Address>(from.data()), from.size());
}

void ShippedDevice::read(std::span<std::uint8_t> to, Address from) {
  transfer(reinterpret_cast<Address>(to.data()), from, to.size());
}

void ShippedDevice::fill(Address to, std::uint8_t byte, std::size_t size) {
  if (size != 0) context_.check(driver().cuMemsetD8Async(to, byte, size, nullptr), "cuMemsetD8Async");
}

int ShippedDevice::blocks_per_multiprocessor(const Launch& launch) {
  CUfunction function = context_.shipped(*launch.kernel).function;
  context_.apply_attributes(function, *launch.kernel);
  int blocks = 0;
  context_.check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
                     &blocks, function, static_cast<int>(volume(launch.block)), launch.dynamic_shared_bytes),
                 "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  return blocks;
}

void ShippedDevice::launch(const Launch& launch) {
  for_each_guard_zone([this](const devices::Allocation&, Address zone) {
    ShippedDevice::fill(zone, guard_byte(), MemoryPool::kGuardBytes);
  });
  if (uses_real_runtime()) context_.wait();  // its streams may not wait for ours
  context_.edges_of(*launch.kernel).note_launch_as_shipped();
  context_.launch(context_.shipped(*launch.kernel).function, launch);
  context_.wait();
  for_each_guard_zone([&](const devices::Allocation& allocation, Address zone) {
    std::array<std::uint8_t, MemoryPool::kGuardBytes> contents;
    ShippedDevice::read(contents, zone);
    check_guard_zone(launch, allocation, zone, contents.data());
  });
}

void* ShippedDevice::driver_function(const char* name) { return dlsym(driver().library, name); }

void* ShippedDevice::real_runtime_function(const char* name) {
  context_.wait();
  if (state().outcome.unbatchable.empty()) state().outcome.unbatchable = fmt::format("it calls {}", name);
  return context_.real_runtime_function(name);
}

void ShippedDevice::transfer(Address to, Address from, std::size_t size) const {
  if (uses_real_runtime()) context_.wait();
  if (size != 0) context_.check(driver().cuMemcpy(to, from, size), "cuMemcpy");
}

void ShippedDevice::check_guard_zone(const Launch& launch, const Extent& allocation, Address zone,
                                     const std::uint8_t* contents) {
  const std::uint8_t* end = contents + MemoryPool::kGuardBytes;
  const auto* changed =
      std::find_if(contents, end, [intact = guard_byte()](std::uint8_t byte) { return byte != intact; });
  if (changed == end) return;
  state().report({Kind::out_of_bounds, devices::kernel_place(*launch.kernel),
                  fmt::format("{} stored to {}", describe(launch), allocation.describe(zone + (changed - contents)))});
}

}  // namespace warpdiff::gpu
