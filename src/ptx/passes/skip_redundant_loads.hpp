// Triton gives every thread of a block an element of each tensor. If a tensor has too few, several threads load the
// same element, and only the first of them stores the result. A kernel that works in place then stores to what the
// others load. That race is harmless, since they drop what they load.
//
// This pass leaves a global load to the first of the threads that repeat it, if it can prove that no other thread's
// value has any effect. So no result changes, every address is still loaded, and any race that remains is real.
#pragma once

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Returns whether it changed anything. It leaves alone a kernel without a .reqntid of one dimension.
bool skip_redundant_loads(Function& kernel);

}  // namespace warpdiff::ptx
