// PTX ISA, "Special Registers".
#pragma once

#include <vector_types.h>

#include <cstdint>
#include <string_view>

namespace warpdiff::sim {

struct LaunchState;

struct ThreadPosition {
  const LaunchState& state;
  uint3 block;
  uint3 thread;
  unsigned lane;
  unsigned warp;
};

// One that keeps its value for a thread's life.
using SpecialRegister = std::uint32_t (*)(const ThreadPosition&);

// Null if there is none of that name.
SpecialRegister special_register_named(std::string_view name);

// The size of the clock or timer of that name, or 0.
std::uint8_t clock_size(std::string_view name);

}  // namespace warpdiff::sim
