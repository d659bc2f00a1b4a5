#include "devices/cluster_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace warpdiff::devices {
namespace {

using ClusterExtents = std::array<unsigned, 3>;

// Zeros if it has none, which is also what an attribute of zeros means.
ClusterExtents cluster_in_attributes(const Launch& launch) {
  ClusterExtents extents{};
  for (const cudaLaunchAttribute& attribute : std::span(launch.attributes, launch.attribute_count)) {
    const auto& given = attribute.val.clusterDim;
    if (attribute.id == cudaLaunchAttributeClusterDimension) extents = {given.x, given.y, given.z};
  }
  return extents;
}

LaunchProblem invalid_cluster(std::string text) {
  return {.error = cudaErrorInvalidClusterSize, .text = std::move(text)};
}

LaunchProblem large_cluster_problem(const Launch& launch, const KernelLimits& limits) {
  if (limits.device_cluster_blocks == 1) return invalid_cluster("clusters need sm_90 or later");
  const unsigned blocks = ptx::threads_in({launch.cluster.x, launch.cluster.y, launch.cluster.z});
  const unsigned declared = limits.rules.cluster.max_blocks;
  const bool lacks_only_permission = blocks <= limits.device_cluster_blocks && (declared == 0 || blocks <= declared);
  return invalid_cluster(fmt::format(
      "a cluster has {} blocks, and this kernel allows {}{}", blocks, most_cluster_blocks(*launch.kernel, limits),
      lacks_only_permission ? " without cudaFuncAttributeNonPortableClusterSizeAllowed" : ""));
}

}  // namespace

std::array<unsigned, 3> required_cluster(const ptx::Kernel& kernel, const KernelLimits& limits) {
  const ClusterExtents& declared = limits.rules.cluster.required;
  return declared != ClusterExtents{} ? declared : kernel.cluster.required;
}

unsigned most_cluster_blocks_on_device(const ptx::Kernel& kernel, const KernelLimits& limits) {
  const unsigned most = limits.device_cluster_blocks;
  return kernel.cluster.allows_non_portable_size ? most : std::min(most, kPortableClusterBlocks);
}

unsigned most_cluster_blocks(const ptx::Kernel& kernel, const KernelLimits& limits) {
  const unsigned most = most_cluster_blocks_on_device(kernel, limits);
  const unsigned declared = limits.rules.cluster.max_blocks;
  return declared != 0 ? std::min(most, declared) : most;
}

void take_cluster(Launch& launch, const KernelLimits& limits) {
  launch.grid = grid_as_given(launch);
  ClusterExtents extents = cluster_in_attributes(launch);
  if (extents == ClusterExtents{}) extents = required_cluster(*launch.kernel, limits);
  launch.has_explicit_cluster = extents != ClusterExtents{};
  launch.cluster = launch.has_explicit_cluster ? dim3(extents[0], extents[1], extents[2]) : dim3();
  launch.grid_counts_clusters = limits.rules.cluster.grid_counts_clusters && volume(launch.cluster) != 0;
  if (!launch.grid_counts_clusters) return;
  // It saturates, so that a grid which is too large stays so.
  const auto blocks = [](unsigned clusters, unsigned each) { return ptx::threads_in({clusters, each, 1}); };
  launch.grid = {blocks(launch.grid.x, extents[0]), blocks(launch.grid.y, extents[1]),
                 blocks(launch.grid.z, extents[2])};
}

std::optional<LaunchProblem> cluster_problem(const Launch& launch, const KernelLimits& limits) {
  if (!launch.has_explicit_cluster) {
    if (!limits.rules.cluster.must_be_explicit) return std::nullopt;
    return invalid_cluster("this kernel must be launched with cudaLaunchAttributeClusterDimension");
  }
  const ClusterExtents extents{launch.cluster.x, launch.cluster.y, launch.cluster.z};
  const auto [x, y, z] = extents;
  if (x == 0 || y == 0 || z == 0) return invalid_cluster(fmt::format("a cluster of ({}, {}, {}) is empty", x, y, z));
  if (const ClusterExtents required = required_cluster(*launch.kernel, limits);
      required != ClusterExtents{} && required != extents) {
    return invalid_cluster(
        fmt::format("this kernel requires clusters of ({}, {}, {})", required[0], required[1], required[2]));
  }
  if (ptx::threads_in(extents) > most_cluster_blocks(*launch.kernel, limits))
    return large_cluster_problem(launch, limits);
  if (launch.grid.x % x != 0 || launch.grid.y % y != 0 || launch.grid.z % z != 0)
    return invalid_cluster("the grid must be a whole number of clusters in each dimension");
  return std::nullopt;
}

}  // namespace warpdiff::devices
