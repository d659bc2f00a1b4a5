// Which launches CUDA allows.
#pragma once

#include "results/commands/launch.hpp"

namespace warpdiff::devices {

inline constexpr unsigned kMaxBlockThreads = 1024;
inline constexpr unsigned kDefaultSharedBytes = 48 << 10;

struct KernelLimits {
  unsigned max_block_threads = kMaxBlockThreads;
  std::size_t static_shared_bytes = 0;
  unsigned ptx_architecture = 0;  // what the kernel was compiled for; CUB's host code picks its tuning by this
  unsigned registers = 32;
};

std::size_t max_dynamic_shared_bytes(const ptx::Kernel& kernel, const KernelLimits& limits);

// Why the launch is invalid, or empty.
std::string launch_problem(const Launch& launch, const KernelLimits& limits);

}  // namespace warpdiff::devices
