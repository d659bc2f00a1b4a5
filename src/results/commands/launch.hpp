#pragma once

#include <vector_types.h>

#include "ptx/analysis.hpp"
#include "ptx/device_code.hpp"

namespace warpdiff {

inline constexpr unsigned kWarpSize = 32;

constexpr std::uint64_t volume(dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; }

// x varies fastest.
constexpr uint3 coordinates(std::uint64_t index, dim3 extent) {
  return {static_cast<unsigned>(index % extent.x), static_cast<unsigned>(index / extent.x % extent.y),
          static_cast<unsigned>(index / extent.x / extent.y)};
}

struct Launch {
  const ptx::Kernel* kernel = nullptr;
  dim3 grid;
  dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  void** arguments = nullptr;   // valid only during the call that launches
  bool is_cooperative = false;  // all its blocks are resident at once, and may wait for each other
};

// The last one may have fewer threads.
inline unsigned warps_in_block(const Launch& launch) {
  return static_cast<unsigned>((volume(launch.block) + kWarpSize - 1) / kWarpSize);
}

// Positions within a launch, counted as `coordinates` does.
struct ThreadIndex {
  std::uint64_t block = 0;
  unsigned thread = 0;
};

// Writes `layout.size` bytes.
void pack_arguments(const Launch& launch, const ptx::ParameterLayout& layout, std::uint8_t* packed);

// "hash_windows<<<1, 256>>>"
std::string describe(const Launch& launch);

// "block 0, thread 1"
std::string describe_thread(const Launch& launch, ThreadIndex index);

// "block 0, thread 1 of hash_windows<<<1, 256>>>"
std::string describe(const Launch& launch, ThreadIndex index);

}  // namespace warpdiff
