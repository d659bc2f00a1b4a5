// The branches on undefined values that a warp's lanes have taken, and whose sides have not reconverged yet.
#pragma once

#include <algorithm>
#include <utility>

#include "devices/sim/checks/definedness/guard_analysis.hpp"
#include "devices/sim/checks/definedness/shadow.hpp"

namespace warpdiff::checks::definedness {

class OpenBranches {
 public:
  struct Branch {
    const sim::Op* op;
    const GuardEffects* guarded;
    sim::LaneMask lanes;
    Provenance provenance;
  };

  bool empty() const { return branches_.empty(); }
  void clear() { branches_.clear(); }

  void open(const Branch& branch) {
    const auto known = std::find_if(branches_.begin(), branches_.end(), [&](const Branch& one) {
      return one.op == branch.op && one.provenance.origin == branch.provenance.origin;
    });
    if (known == branches_.end()) return branches_.push_back(branch);
    known->lanes |= branch.lanes;
  }

  // `lanes` have reached the op, and its guard lets the `active` ones run it. If the op is a visible effect that
  // depends on an open branch, calls `on_effect(branch, lane)` and closes that branch.
  template <class OnEffect>
  void step(const sim::Op& op, std::uint32_t pc, sim::LaneMask lanes, sim::LaneMask active, OnEffect on_effect) {
    for (Branch& branch : branches_) {
      if (pc == branch.guarded->join) branch.lanes &= ~lanes;
      if (op.flow == sim::Flow::ret && op.function == branch.op->function) branch.lanes &= ~active;
      if ((branch.lanes & active) != 0 && branch.guarded->visible_pcs.contains(pc)) {
        const unsigned lane = std::countr_zero(branch.lanes & active);
        branch.lanes = 0;
        on_effect(branch, lane);
      }
    }
    std::erase_if(branches_, [](const Branch& branch) { return branch.lanes == 0; });
  }

 private:
  std::vector<Branch> branches_;
};

}  // namespace warpdiff::checks::definedness
