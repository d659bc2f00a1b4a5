#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "devices/device.hpp"
#include "devices/gpu/batch/new_coverage_filter.hpp"
#include "devices/gpu/context.hpp"
#include "devices/gpu/instrument/instrument.hpp"
#include "devices/gpu/instrument/layout.hpp"

namespace warpdiff::batch {

// The instrumented version of a kernel, loaded on the GPU. It starts fused launches, and reads back their results.
class InstrumentedKernel {
 public:
  // Throws an Error that says why, if the kernel cannot run in a batch. A kernel with wgmma may need more
  // than `max_registers`, and gets them.
  InstrumentedKernel(gpu::Context& context, const ptx::Kernel& kernel, std::uint32_t max_iterations, Variant variant,
                     unsigned max_registers = kRegistersForAnyBlock);

  // The version that can run a launch which is valid as shipped: this one, unless the launch's blocks may wait for each
  // other. Those may need fewer registers, or clusters of their own shape. If there is none, returns null and sets
  // `why_not`.
  const InstrumentedKernel* version_for(const Launch& launch, std::optional<std::string>& why_not) const {
    const bool always_fits =
        !takes_more_shared_memory_ &&
        (!code_.may_wait_for_blocks || (volume(launch.grid) <= multiprocessors_ && !launch.has_explicit_cluster));
    return always_fits ? this : find_version_for(launch, why_not);
  }

  const ptx::ParameterLayout& parameters() const { return parameters_; }
  bool has_tensor_copies() const { return code_.features.has_tensor_copies; }
  devices::KernelEdges& edges() const { return edges_; }
  std::size_t results_size() const { return sizeof(LaunchResults) + coverage_filter_.bytes(); }

  // The __device__ variables that the kernel uses. Cases share them, unless they have views.
  const std::vector<Extent>& variables() const { return variables_; }
  // The name of one of them that is __managed__, or nothing.
  const std::string& managed_variable() const { return managed_variable_; }
  // Its __constant__ variables, where the shipped module has them.
  const std::vector<Extent>& constants() const { return constants_; }

  // Copies the shipped module's __constant__ variables, which the host may have written, to the instrumented module.
  void refresh_constants() const;

  // Starts a fused launch. `table` is a device array of LaunchEntry, and `shape` is any one of the launches in it.
  void launch(const Launch& shape, Address table, std::uint32_t entries, std::uint32_t blocks) const;

  // Adds the coverage and the findings of one case's launch to its result.
  void read_results(const std::uint8_t* bytes, const Launch& launch, devices::CaseState& state) const;

  std::uint32_t max_iterations_in(const devices::CaseState& state) const {
    return std::min(max_iterations_, state.options.max_iterations);
  }

 private:
  static constexpr unsigned kRegistersForAnyBlock = 65536 / devices::kMaxBlockThreads;

  VariableAddresses find_variables(const ptx::Kernel& kernel, const ptx::Reach& reach, bool has_views);
  const InstrumentedKernel* find_version_for(const Launch& launch, std::optional<std::string>& why_not) const;
  const InstrumentedKernel* with_fewer_registers(const ptx::Kernel& kernel) const;
  const InstrumentedKernel* with_cluster_shape(const ptx::Kernel& kernel) const;
  bool has_room_for(const Launch& launch) const;
  std::uint64_t resident_blocks(CUfunction function, const Launch& launch) const;
  void list_hits(const EdgeCounts* counts, std::vector<Hit>& hits) const;
  void report(const Fault& fault, const Launch& launch, devices::CaseState& state) const;
  std::string describe_address(ptx::Space space, Address address, const devices::CaseState& state) const;

  gpu::Context& context_;
  devices::KernelEdges& edges_;
  std::uint32_t max_iterations_;
  ptx::ParameterLayout parameters_;
  InstrumentedCode code_;
  CUfunction function_ = nullptr;
  std::vector<Extent> variables_;
  std::string managed_variable_;
  std::vector<Extent> constants_;       // with their mangled names
  std::vector<Address> own_constants_;  // where the instrumented module has each of those; empty if it has views
  mutable NewCoverageFilter coverage_filter_;

  std::uint64_t multiprocessors_;
  std::size_t static_shared_bytes_ = 0;
  bool takes_more_shared_memory_ = false;
  mutable std::unique_ptr<InstrumentedKernel> with_fewer_registers_;  // made on first use
  mutable std::unique_ptr<InstrumentedKernel> with_cluster_shape_;    // likewise
  // By the function, the threads of a block, and its dynamic shared memory.
  mutable std::map<std::tuple<CUfunction, std::uint64_t, std::size_t>, std::uint64_t> resident_blocks_;
};

}  // namespace warpdiff::batch
