#pragma once

#include "harness/worker/emit.hpp"

namespace warpdiff::harness {

// Emits the input's result, and then shrinks each of its findings except the `known` ones. All candidates run in one
// child process. If a finding kills that process, each candidate gets its own. The calling process must not have
// started CUDA.
void shrink_input(const Settings& settings, const Target& target, const input::Seed& seed, KnownIds known,
                  double shrink_seconds, const Emit& emit);

}  // namespace warpdiff::harness
