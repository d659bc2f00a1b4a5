#pragma once

#include <array>
#include <vector>

#include "input/values/input.hpp"
#include "support/bytes.hpp"

namespace warpdiff::harness {

// The latest inputs of each slot of a batch. A case with views finds what those left there, and may fail because of it.
class SlotHistory {
 public:
  // For a clean case.
  void add(std::size_t slot, const input::Input& passed);
  // After any other case, the slot gets new views.
  void add_failure(std::size_t slot, const input::Input& failed);
  void clear() { slots_.clear(); }

  // The inputs that ran before that one in its slot, in order. Empty once the slot has run another case.
  std::vector<input::Input> before(const input::Input& failed) const;

 private:
  struct Slot {
    std::array<input::Input, 3> latest;  // a ring, whose elements keep their memory
    std::size_t count = 0;
    Bytes failed;  // encoded; empty unless the last case failed
  };

  Slot& go_on_in(std::size_t slot);

  std::vector<Slot> slots_;
};

}  // namespace warpdiff::harness
