#pragma once

#include <vector>

// The reference. Write it to be plainly right, not fast.
std::vector<int> expected_placeholder(std::vector<int> values, int factor);
