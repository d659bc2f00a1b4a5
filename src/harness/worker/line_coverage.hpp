// From hit edges back to source lines.
#pragma once

#include "ptx/tree.hpp"
#include "results/protocol/kernel_coverage.hpp"

namespace warpdiff::harness {

// The user's lines in a kernel and in what it may call. A line ran if the hit edges lead to one of its instructions, or
// to one of a function that is inlined there. Files are named as in findings.
protocol::SourceLines lines_of(const ptx::Module& module, const ptx::Function& kernel,
                               const std::set<std::uint32_t>& hit_slots);

// The instructions that the hit edges lead to, in a kernel and in what it may call.
std::vector<const ptx::Instruction*> reached_instructions(const ptx::Module& module, const ptx::Function& kernel,
                                                          const std::set<std::uint32_t>& hit_slots);

}  // namespace warpdiff::harness
