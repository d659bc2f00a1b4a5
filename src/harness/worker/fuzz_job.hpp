#pragma once

#include "harness/worker/emit.hpp"

namespace warpdiff::harness {

// Opens the devices, waits for a SearchPlan, and searches until its budget is spent. SIGUSR1 ends the search but lets
// shrinking finish; SIGINT and SIGTERM end both.
[[noreturn]] void run_fuzz_job(const protocol::FuzzJob& job, const Emit& emit);

}  // namespace warpdiff::harness
