#include "devices/gpu/shipped_device.hpp"

#include <fmt/format.h>

#include "devices/faults.hpp"
#include "support/error.hpp"

namespace warpdiff::gpu {

void ShippedDevice::end_case() {
  for (const Free& freed : quarantine_) context_.pool(freed.kind).release(freed.address, freed.size);
  quarantine_.clear();
  quarantined_bytes_ = 0;
}

cudaError_t ShippedDevice::register_host_memory(const devices::Allocation& allocation) {
  if (attribute(cudaDevAttrCanUseHostPointerForRegisteredMem) == 0) {
    throw Error(
        "unsupported runtime call: cudaHostRegister, on a GPU where kernels cannot use the host pointer of registered "
        "memory");
  }
  return static_cast<cudaError_t>(driver().cuMemHostRegister(reinterpret_cast<void*>(allocation.begin), allocation.size,
                                                             allocation.flags | CU_MEMHOSTREGISTER_DEVICEMAP));
}

void ShippedDevice::run(const Free& free) {
  constexpr std::size_t kMostQuarantinedBytes = 512 << 10;
  const std::size_t bytes = free.size + 2 * MemoryPool::kGuardBytes;
  if (free.kind == MemoryKind::registered) {
    context_.check(driver().cuMemHostUnregister(reinterpret_cast<void*>(free.address)), "cuMemHostUnregister");
  } else if (free.is_buffer || quarantined_bytes_ + bytes > kMostQuarantinedBytes) {
    context_.pool(free.kind).release(free.address, free.size);
  } else {
    quarantine_.push_back(free);
    quarantined_bytes_ += bytes;
  }
}

void ShippedDevice::run(const Upload& upload) {
  ShippedDevice::run(
      Copy{.to = upload.to, .from = reinterpret_cast<Address>(upload.from.data()), .size = upload.from.size()});
}

void ShippedDevice::run(const Download& download) {
  ShippedDevice::run(
      Copy{.to = reinterpret_cast<Address>(download.to.data()), .from = download.from, .size = download.to.size()});
}

// The driver tells host and device addresses apart.
void ShippedDevice::run(const Copy& copy) {
  if (real_cuda()->has_forwarded()) context_.wait();
  if (copy.size != 0) context_.check(driver().cuMemcpy(copy.to, copy.from, copy.size), "cuMemcpy");
}

void ShippedDevice::run(const Fill& fill) {
  if (fill.size != 0)
    context_.check(driver().cuMemsetD8Async(fill.to, fill.byte, fill.size, nullptr), "cuMemsetD8Async");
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

void ShippedDevice::run(const Launch& launch) {
  for_each_guard_zone([this](const devices::Allocation&, Address zone) {
    ShippedDevice::run(Fill{.to = zone, .size = MemoryPool::kGuardBytes, .byte = guard_byte()});
  });
  if (real_cuda()->has_forwarded()) context_.wait();  // forwarded work may be on a stream that does not wait for ours
  context_.edges_of(*launch.kernel).note_launch_as_shipped();
  context_.launch(context_.shipped(*launch.kernel).function, launch);
  context_.wait();
  for_each_guard_zone([&](const devices::Allocation& allocation, Address zone) {
    std::array<std::uint8_t, MemoryPool::kGuardBytes> contents;
    ShippedDevice::run(Download{.to = contents, .from = zone});
    check_guard_zone(launch, allocation, zone, contents.data());
  });
}

void ShippedDevice::check_guard_zone(const Launch& launch, const Extent& allocation, Address zone,
                                     const std::uint8_t* contents) {
  const std::uint8_t* end = contents + MemoryPool::kGuardBytes;
  const auto* changed =
      std::find_if(contents, end, [intact = guard_byte()](std::uint8_t byte) { return byte != intact; });
  if (changed == end) return;
  state().report(
      {.kind = Kind::out_of_bounds,
       .place = devices::kernel_place(*launch.kernel),
       .message = fmt::format("{} stored to {}", describe(launch), allocation.describe(zone + (changed - contents)))});
}

}  // namespace warpdiff::gpu
