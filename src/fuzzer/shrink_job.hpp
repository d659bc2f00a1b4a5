#pragma once

#include "fuzzer/events.hpp"

namespace warpdiff::fuzzer {

// Emits the input's verdict, then shrinks each of its findings. All trials share one child process; if a finding kills
// that, each gets its own. The calling process must not have started CUDA.
void shrink_input(const protocol::Job& job, const engine::Target& target, const input::Seed& seed, const Emit& emit);

}  // namespace warpdiff::fuzzer
