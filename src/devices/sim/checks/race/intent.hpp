// What each access of a kernel is for, as far as its code tells. PTX does not say which loads are flags.
#pragma once

#include "devices/sim/decode/program.hpp"

namespace warpdiff::checks::race {

struct Intent {
  sim::Scope scope = sim::Scope::none;  // within which it is atomic; none for a plain access
  bool is_volatile = false;
  bool decides = false;       // what it reads steers a branch
  bool observes = false;      // it is atomic, and its thread learns from it what others have done
  bool awaits = false;        // it observes, and is tested for one value, as a flag or the last ticket is
  bool peeks = false;         // a plain load that only prepares, or saves, an atomic on the same address
  bool checks_first = false;  // a plain load that decides on an add or an exchange, and may be stale by then
  bool is_swap = false;       // atomicCAS
  bool is_mbarrier = false;
  bool is_widened = false;      // libcu++ makes an atomic on a byte out of one on the word around it
  bool is_unoptimised = false;  // under -G every intrinsic is a call, and none of the above can be seen

  bool is_strong() const { return scope != sim::Scope::none; }
};

// One for each op.
std::vector<Intent> intents_of(const sim::Program& program);

}  // namespace warpdiff::checks::race
