#pragma once

#include "results/protocol/channel.hpp"

namespace warpdiff::harness {

// Does that job, and each further one that arrives, in a fork of this process. So a kernel mutant cannot harm the next
// trial, and none pays for the program's start. A fork would lack this process's other threads, so with those it does
// one job itself.
[[noreturn]] void serve_trials(protocol::TrialJob job, const protocol::Channel& channel, bool (&has_other_threads)());

}  // namespace warpdiff::harness
