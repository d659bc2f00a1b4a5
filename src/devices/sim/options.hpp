#pragma once

#include "results/findings/finding.hpp"
#include "support/limits.hpp"

namespace warpdiff::sim {

class KernelEditor;

struct Options {
  unsigned architecture = 90;
  std::uint32_t max_iterations = kDefaultMaxIterations;
  Limits limits = default_limits();
  bool fuses = true;    // whether a mul and an add may become one fma, as on a GPU
  bool flushes = true;  // whether .ftz flushes denormal floats to zero, as on a GPU
  // Without them, each lane's access is resolved and checked by itself. Tests compare the two, which must not differ.
  bool has_fast_paths = true;
  KernelEditor* editor = nullptr;  // may be null
};

}  // namespace warpdiff::sim
