#pragma once

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Splits each fused multiply-add of floats or doubles into a mul and an add, and keeps ptxas from fusing any. Results
// then differ from the original's only by rounding, which shows how sensitive they are to it.
Module unfused(Module module);

}  // namespace warpdiff::ptx
