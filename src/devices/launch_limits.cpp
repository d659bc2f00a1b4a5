#include "devices/launch_limits.hpp"

#include <fmt/format.h>

namespace warpdiff::devices {
namespace {

// An extent of 0 wraps around, and so does not fit.
bool fits(dim3 extent, dim3 limit) {
  return extent.x - 1 < limit.x && extent.y - 1 < limit.y && extent.z - 1 < limit.z;
}

std::string extent_problem(std::string_view what, dim3 extent, dim3 limit) {
  if (extent.x == 0 || extent.y == 0 || extent.z == 0) return fmt::format("the {} is empty", what);
  return fmt::format("the {} may be at most ({}, {}, {})", what, limit.x, limit.y, limit.z);
}

}  // namespace

std::size_t max_dynamic_shared_bytes(const ptx::Kernel& kernel, const KernelLimits& limits) {
  return kernel.max_dynamic_shared_bytes.value_or(
      kDefaultSharedBytes - std::min<std::size_t>(limits.static_shared_bytes, kDefaultSharedBytes));
}

std::string launch_problem(const Launch& launch, const KernelLimits& limits) {
  constexpr dim3 kLargestGrid{INT32_MAX, 65535, 65535};
  constexpr dim3 kLargestBlock{1024, 1024, 64};
  if (!fits(launch.grid, kLargestGrid)) return extent_problem("grid", launch.grid, kLargestGrid);
  if (!fits(launch.block, kLargestBlock)) return extent_problem("block", launch.block, kLargestBlock);
  if (volume(launch.block) > limits.max_block_threads) {
    return fmt::format("a block has {} threads, and this kernel allows {}", volume(launch.block),
                       limits.max_block_threads);
  }
  const std::size_t allowed = max_dynamic_shared_bytes(*launch.kernel, limits);
  if (launch.dynamic_shared_bytes <= allowed) return {};
  return fmt::format("it asks for {} bytes of dynamic shared memory, and this kernel allows {}",
                     launch.dynamic_shared_bytes, allowed);
}

}  // namespace warpdiff::devices
