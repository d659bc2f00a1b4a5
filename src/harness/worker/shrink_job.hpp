#pragma once

#include "harness/worker/events.hpp"

namespace warpdiff::harness {

// Emits the input's verdict, then shrinks each of its findings. All trials share one child process; if a finding kills
// that, each gets its own. The calling process must not have started CUDA.
void shrink_input(const protocol::Job& job, const Target& target, const input::Seed& seed, const Emit& emit);

}  // namespace warpdiff::harness
