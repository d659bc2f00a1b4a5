// The PTX that instrumentation inserts into a kernel, made from the templates in embedded/. All names that it declares
// in the user's functions and at module scope start with wd_. A `site` is an index into InstrumentedCode::fault_sites.
#pragma once

#include <set>
#include <string>

#include "ptx/analysis.hpp"

namespace warpdiff::batch {

// What a kernel and its callees use, as far as the inserted code depends on it.
struct KernelFeatures {
  bool observes_cluster = false;  // it reads a register of its cluster, or does what `reaches_cluster` says
  bool reaches_cluster = false;   // as ptx::uses_cluster says
  bool has_bulk_copies = false;
  bool has_tensor_copies = false;
  bool has_warpgroups = false;  // it has a wgmma or a setmaxnreg
  bool has_views = false;       // its Bounds are ViewedBounds; the caller chooses this, and `features_of` leaves it out
};
KernelFeatures features_of(const ptx::Reach& reach);

// The functions that the inserted code calls, as a module.
ptx::Module support_module(const KernelFeatures& features);

// What replaces a kernel's parameters: the table of LaunchEntry, and its length.
std::vector<ptx::Variable> table_parameters();

// The start of a function. embedded/prologue.ptx lists the registers that it sets.
std::string prologue(bool is_kernel, bool has_callees, const KernelFeatures& features);

// Adds the warp's active threads to the EdgeCounts of the decision with that index.
std::string count_edges(const ptx::Operand& predicate, std::size_t decision);

// Precedes a backward branch, and stops the launch if the loop seems endless.
std::string limit_loop(std::uint32_t site);

// Replaces an assertion or a trap. `guard` is the instruction's own prefix, such as "@%p1 ".
std::string stop_launch(std::string_view guard, std::uint32_t site);

// Stops the launch after a fault that has been recorded already.
std::string only_stop_launch(std::string_view guard);

// One access, with the variables that it may touch.
struct CheckedAccess {
  const ptx::Instruction& instruction;
  ptx::Access access;
  std::uint32_t site;
  const std::vector<const ptx::Variable*>& variables;  // of every state space
  const ptx::Variable* named_variable;                 // the one that the address names, or null
  std::size_t parameter_bytes;
  const std::set<std::string>& reserved_offsets;  // the %reserved_smem_offset registers that the kernel reads
  bool may_leave_block;                           // it may touch the shared memory of another block
  bool has_views;                                 // as in KernelFeatures

  bool may_be_global() const { return access.space == ptx::Space::generic || access.space == ptx::Space::global; }
  bool may_have_view() const { return has_views && may_be_global(); }
};

// The next three are the parts of `check_access` that touched_ranges.hpp needs too.

// Sets %wd_address to the address within the access's state space.
std::string compute_address(const CheckedAccess& checked);

// Sets %wd_used to the address of the bytes that the program uses, and %wd_inside to whether they are within bounds.
// `size` is a number or a 64-bit register. If the access may have a view, it also sets %wd_offset.
std::string test_bounds(const CheckedAccess& checked, const std::string& size);

// Branches to `done` if the instruction must not run. Takes its guard away.
std::string skip_unless_it_runs(ptx::Instruction& instruction, bool may_leave_block, const std::string& done);

// Replaces an access with code that performs it only if it is valid. If it is not, that code records a Fault and goes
// on as the simulator does. An access to a kernel's parameters must have been rewritten as a global one, with `access`
// still saying .param. `label_number` must differ for each call.
std::string check_access(const CheckedAccess& checked, std::size_t label_number);

}  // namespace warpdiff::batch
