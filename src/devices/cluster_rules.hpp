// Which thread block clusters a launch gets, and which of those CUDA allows.
#pragma once

#include "devices/launch_limits.hpp"

namespace warpdiff::devices {

inline constexpr unsigned kPortableClusterBlocks = 8;

// The most blocks in a cluster on a GPU of that architecture, if the kernel allows sizes that are not portable.
constexpr unsigned largest_cluster_on(unsigned architecture) { return architecture >= 90 ? 16 : 1; }

// From the kernel's declaration, or else from cudaFuncSetAttribute. Zeros if it requires none.
std::array<unsigned, 3> required_cluster(const ptx::Kernel& kernel, const KernelLimits& limits);

// The most blocks that a cluster of this kernel may have: without, and with, a limit that the kernel declares.
unsigned most_cluster_blocks_on_device(const ptx::Kernel& kernel, const KernelLimits& limits);
unsigned most_cluster_blocks(const ptx::Kernel& kernel, const KernelLimits& limits);

// False for nearly every launch, which then needs neither of the next two.
inline bool may_have_cluster(const Launch& launch, const KernelLimits& limits) {
  const auto [x, y, z] = launch.kernel->cluster.required;
  const ptx::ClusterRules& rules = limits.rules.cluster;
  return (launch.attribute_count | x | y | z | rules.required[0]) != 0 || rules.must_be_explicit ||
         launch.has_explicit_cluster;
}

// Sets the launch's cluster from its attributes, or else from its kernel. It may be called again when those change.
void take_cluster(Launch& launch, const KernelLimits& limits);

// Why the launch's clusters are invalid, if they are.
std::optional<LaunchProblem> cluster_problem(const Launch& launch, const KernelLimits& limits);

}  // namespace warpdiff::devices
