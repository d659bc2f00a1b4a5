#pragma once

#include "fuzzer/events.hpp"

namespace warpdiff::fuzzer {

// Searches until the job's budget is spent, or SIGINT, SIGTERM or SIGUSR1 arrives.
[[noreturn]] void run_fuzz_job(const protocol::Job& job, const Emit& emit);

}  // namespace warpdiff::fuzzer
