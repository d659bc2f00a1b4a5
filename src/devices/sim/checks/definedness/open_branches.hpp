// The branches on undefined values that a warp's lanes have passed, until their sides meet again.
#pragma once

#include <algorithm>
#include <utility>

#include "devices/sim/checks/definedness/decisions.hpp"
#include "devices/sim/checks/definedness/marks.hpp"

namespace warpdiff::checks::definedness {

class OpenBranches {
 public:
  struct Branch {
    const sim::Op* op;
    const Decision* decision;
    sim::LaneMask lanes;
    Source source;
  };

  bool empty() const { return branches_.empty(); }
  void clear() { branches_.clear(); }

  void open(const Branch& branch) {
    const auto known = std::find_if(branches_.begin(), branches_.end(), [&](const Branch& one) {
      return one.op == branch.op && one.source.origin == branch.source.origin;
    });
    if (known == branches_.end()) return branches_.push_back(branch);
    known->lanes |= branch.lanes;
  }

  // `lanes` are at the op, and its guard lets the `active` ones run it. Calls `on_effect(branch, lane)` for each branch
  // that has thereby decided a visible effect.
  template <class OnEffect>
  void step(const sim::Op& op, std::uint32_t pc, sim::LaneMask lanes, sim::LaneMask active, OnEffect on_effect) {
    for (Branch& branch : branches_) {
      if (pc == branch.decision->join) branch.lanes &= ~lanes;
      if (op.flow == sim::Flow::ret && op.function == branch.op->function) branch.lanes &= ~active;
      if ((branch.lanes & active) != 0 && branch.decision->visible_pcs.contains(pc))
        on_effect(branch, std::countr_zero(std::exchange(branch.lanes, 0) & active));
    }
    std::erase_if(branches_, [](const Branch& branch) { return branch.lanes == 0; });
  }

 private:
  std::vector<Branch> branches_;
};

}  // namespace warpdiff::checks::definedness
