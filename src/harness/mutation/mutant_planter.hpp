#pragma once

#include <map>
#include <set>

#include "devices/kernel_edges.hpp"
#include "devices/sim/kernel_editor.hpp"
#include "ptx/mutation/edits.hpp"
#include "results/protocol/events.hpp"

namespace warpdiff::harness {

// Plants a kernel mutant in each kernel that holds its line, when the simulator first meets that kernel. So it does not
// matter whether the program was built with the kernel, or loads or compiles it in a later case.
class MutantPlanter : public sim::KernelEditor {
 public:
  // A mutant stays for the rest of the process, so call this at most once, and between cases.
  void choose(std::uint64_t key) { key_ = key; }
  bool has_planted() const { return has_planted_; }

  // The mutants of the kernels that have run, by file and line. None may have been chosen.
  protocol::KernelMutantList list(const devices::EdgesByKernel& edges, unsigned architecture);

  void edit(const ptx::Module& module, const ptx::Function& kernel) override;
  std::uint64_t revision() const override { return key_; }

 private:
  const std::vector<ptx::Edit>& edits_of(const ptx::Module& module, const ptx::Function& function);

  std::uint64_t key_ = 0;
  bool has_planted_ = false;
  std::map<const ptx::Function*, std::vector<ptx::Edit>> edits_;
  std::set<const ptx::Function*> edited_;
};

}  // namespace warpdiff::harness
