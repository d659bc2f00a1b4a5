// The PTX that instrumentation inserts. Its names all start with wd_, and it knows layout.hpp.
#pragma once

#include "ptx/analysis.hpp"

namespace warpdiff::batch {

// The functions that the pieces below call, as a module.
ptx::Module support_module();

// What replaces a kernel's parameters: the table of entries, and its length.
std::vector<ptx::Variable> table_parameters();

// Declares the wd_ registers, and sets %wd_entry, %wd_results, %wd_parameters, and %wd_ctaid_x to %wd_nctaid_z.
std::string prologue(bool is_kernel, bool has_callees);

// Adds the warp's threads to the EdgeCounts at `index`.
std::string count_edge(const ptx::Operand& guard, std::size_t index);

// For a backward branch.
std::string guard_loop(std::uint32_t site);

// Replaces an assertion or a trap. `guard` is the instruction's own prefix, such as "@%p1 ".
std::string stop_launch(std::string_view guard, std::uint32_t site);

// One access, with the variables that it may touch.
struct CheckedAccess {
  const ptx::Instruction& instruction;
  ptx::Access access;
  std::uint32_t site;
  const std::vector<const ptx::Variable*>& variables;  // of every state space
  const ptx::Variable* named;                          // the one that the address names, or null
  std::size_t parameter_bytes;
};

// Performs it if it is valid. If not, records the fault and goes on as the simulator does, without faulting.
// An access to a kernel's parameters must have been rewritten as a global one, with `access` still saying .param.
std::string check_access(const CheckedAccess& checked, std::size_t label_number);

}  // namespace warpdiff::batch
