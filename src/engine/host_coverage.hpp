// The edge counters that Clang puts into the program's host code. They belong to the process, so they are read
// whenever a case stops running.
#pragma once

#include <span>
#include <vector>

#include "runtime/coverage.hpp"

namespace warpdiff::engine {

// Empty if nothing was compiled with coverage.
std::span<std::uint8_t> host_counters();

void clear_host_counters();

// Appends those that are not zero, and zeroes them.
void drain_host_counters(std::vector<runtime::Hit>& hits);

}  // namespace warpdiff::engine
