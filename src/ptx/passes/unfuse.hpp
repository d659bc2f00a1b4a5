#pragma once

#include "ptx/tree.hpp"

namespace warpdiff::ptx {

// Makes every float and double product round before anything is added to it. Results then differ from the original's
// by rounding alone, which shows how much of a result rounding decides.
Module unfused(Module module);

}  // namespace warpdiff::ptx
