#pragma once

#include "results/commands/extent.hpp"

namespace warpdiff::devices {

struct Allocation : Extent {
  bool is_buffer = false;  // from upload or output, and so freed with its case
  MemoryKind kind = MemoryKind::device;
  unsigned flags = 0;          // those of cudaHostAlloc or cudaHostRegister
  bool is_persistent = false;  // of an earlier case, so that every case of a batch knows it
  bool is_abandoned = false;   // its case ended early, perhaps before the code that would have released it

  bool is_host_visible() const { return kind >= MemoryKind::pinned; }
  bool is_variable() const { return kind == MemoryKind::variable || kind == MemoryKind::managed_variable; }

  // Whether a device handed it out, and so decides what lies next to it.
  bool is_from_device() const { return !is_variable() && kind != MemoryKind::registered; }
};

using Allocations = ExtentMap<Allocation>;

}  // namespace warpdiff::devices
