// Which pairs are (0, 0). Any other pair gives (1, 2, 3).
#pragma once

#include <vector_types.h>

#include <vector>

namespace oracle {

// A zero pair gives (0, 0, 0).
std::vector<int3> mark_zero_pairs(const std::vector<int2>& pairs);

// A zero pair gives (0, 2, 3), as in a kernel that has only the first spelling.
std::vector<int3> mark_zero_pairs_in_x(const std::vector<int2>& pairs);

}  // namespace oracle
