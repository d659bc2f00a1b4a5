// Rewrites a kernel's PTX so that one launch of it runs the launches of many cases, counts their edges, and records
// their bad accesses, failed assertions and endless loops without causing a real fault.
// Thread indices and shared memory stay as they are. Accesses to textures and surfaces go unchecked.
#pragma once

#include "devices/allocation.hpp"
#include "devices/gpu/instrument/device_code.hpp"
#include "ptx/analysis.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::batch {

// A place in the kernel at which a Fault can be recorded.
struct FaultSite {
  enum Cause : std::uint8_t { kAccess, kAssertion, kLoop };

  Cause cause = kAccess;
  ptx::Access access;  // only for kAccess
  Place place;
};

struct InstrumentedCode {
  ptx::Module module;
  std::vector<FaultSite> fault_sites;
  std::uint32_t entry_slot = 0;           // the coverage slot that counts the threads which start the kernel
  std::vector<std::uint32_t> edge_slots;  // the coverage slots of the edges, three for each EdgeCounts
  bool may_wait_for_blocks = false;       // it has a loop, and a way to see what other blocks write
  KernelFeatures features;
};

// The addresses of global variables in the shipped module, by name. The instrumented kernel uses these in place of
// copies of its own, so that it shares them with the host and with other kernels.
using VariableAddresses = std::map<std::string, Address>;

// The ways in which the instrumented versions of one kernel differ.
struct Variant {
  // It adds the offset of a ViewedBound to each global access. Constant memory has no room for a copy for each case, so
  // it reads its constants from global memory, and its VariableAddresses may name those too.
  bool has_views = false;
  bool keeps_cluster_shape = false;  // it is treated as if it looked at its cluster
};

// Throws an Error that says why, if the kernel cannot run in a batch.
InstrumentedCode instrument(const ptx::Module& module, const ptx::Function& kernel, const VariableAddresses& shipped,
                            Variant variant = {});

}  // namespace warpdiff::batch
