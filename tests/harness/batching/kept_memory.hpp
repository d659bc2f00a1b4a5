// Targets that keep device memory and use module variables. The first draw of each is the number "fault".
#pragma once

#include <cstdint>

namespace warpdiff {
class Case;
}

namespace warpdiff::test::kept {

enum Fault : std::uint8_t {
  kNone,
  kKeepsCounter,
  kOverrunsWorkspace,
  kMisalignsWorkspace,
  kOverrunsConstant,
  kFaults,
};

// It has a static workspace, which its kernel finds through a __device__ pointer, a __device__ counter, a __constant__
// array that each case writes, and one that none does.
void uses_all_kinds(Case& t);

// Takes a piece of a pool that is a __device__ array, and stores past the piece if it has a fault.
void uses_piece_of_variable(Case& t);

// Stages its values with cp.async: from a static workspace if it has a fault, and otherwise from a buffer.
void copies_asynchronously(Case& t);

}  // namespace warpdiff::test::kept
