// Rewrites a kernel so that one launch runs many cases, counts their edges, and catches their faults without faulting.
// Threads and shared memory stay as they are. Accesses other than ld, st, atom and red go unchecked.
#pragma once

#include "devices/allocation.hpp"
#include "ptx/analysis.hpp"
#include "results/findings/finding.hpp"

namespace warpdiff::batch {

// A place where a Fault can be recorded.
struct Site {
  enum Event : std::uint8_t { kAccess, kAssertion, kLoop };

  Event event = kAccess;
  ptx::Access access;
  Place place;
};

struct Instrumented {
  ptx::Module module;
  std::vector<Site> sites;
  std::uint32_t entry_slot = 0;
  std::vector<std::uint32_t> edge_slots;  // three for each EdgeCounts
};

// Global variables that stay in the shipped module, where the host and other kernels see them too.
using VariableAddresses = std::map<std::string, Address>;

// Throws an Error that says why, if the kernel cannot run in a batch.
Instrumented instrument(const ptx::Module& module, const ptx::Function& kernel, const VariableAddresses& shipped);

}  // namespace warpdiff::batch
