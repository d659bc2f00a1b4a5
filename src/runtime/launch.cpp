#include "runtime/launch.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace warpdiff::runtime {
namespace {

// With only as many dimensions as `extent` uses.
std::string describe_triple(uint3 triple, dim3 extent) {
  if (extent.z != 1) return fmt::format("({}, {}, {})", triple.x, triple.y, triple.z);
  return extent.y != 1 ? fmt::format("({}, {})", triple.x, triple.y) : std::to_string(triple.x);
}

std::string extent_problem(std::string_view what, dim3 extent, dim3 limit) {
  if (extent.x == 0 || extent.y == 0 || extent.z == 0) return fmt::format("the {} is empty", what);
  if (extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z) return {};
  return fmt::format("the {} may be at most {}", what, describe_triple(limit, limit));
}

}  // namespace

std::size_t max_dynamic_shared_bytes(const Kernel& kernel, const KernelLimits& limits) {
  return kernel.max_dynamic_shared_bytes.value_or(
      kDefaultSharedBytes - std::min<std::size_t>(limits.static_shared_bytes, kDefaultSharedBytes));
}

std::string launch_problem(const Launch& launch, const KernelLimits& limits) {
  if (std::string problem = extent_problem("grid", launch.grid, {INT32_MAX, 65535, 65535}); !problem.empty())
    return problem;
  if (std::string problem = extent_problem("block", launch.block, {1024, 1024, 64}); !problem.empty()) return problem;
  if (volume(launch.block) > limits.max_block_threads) {
    return fmt::format("a block has {} threads, and this kernel allows {}", volume(launch.block),
                       limits.max_block_threads);
  }
  const std::size_t allowed = max_dynamic_shared_bytes(*launch.kernel, limits);
  if (launch.dynamic_shared_bytes <= allowed) return {};
  return fmt::format("it asks for {} bytes of dynamic shared memory, and this kernel allows {}",
                     launch.dynamic_shared_bytes, allowed);
}

void pack_arguments(const Launch& launch, const ptx::ParameterLayout& layout, std::uint8_t* packed) {
  for (std::size_t index = 0; index < layout.offsets.size(); ++index) {
    std::memcpy(packed + layout.offsets[index], launch.arguments[index], layout.sizes[index]);
  }
}

std::string describe(const Launch& launch) {
  return fmt::format("{}<<<{}, {}{}>>>", short_function_name(launch.kernel->name),
                     describe_triple(launch.grid, launch.grid), describe_triple(launch.block, launch.block),
                     launch.dynamic_shared_bytes != 0 ? fmt::format(", {}", launch.dynamic_shared_bytes) : "");
}

std::string describe_thread(const Launch& launch, ThreadIndex index) {
  return fmt::format("block {}, thread {}", describe_triple(coordinates(index.block, launch.grid), launch.grid),
                     describe_triple(coordinates(index.thread, launch.block), launch.block));
}

std::string describe(const Launch& launch, ThreadIndex index) {
  return fmt::format("{} of {}", describe_thread(launch, index), describe(launch));
}

}  // namespace warpdiff::runtime
