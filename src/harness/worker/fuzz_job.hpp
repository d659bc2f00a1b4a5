#pragma once

#include "harness/worker/events.hpp"

namespace warpdiff::harness {

// Opens the devices, waits for the rest of the job, and searches until its budget is spent. SIGUSR1 ends the search but
// lets it finish shrinking; SIGINT and SIGTERM end both.
[[noreturn]] void run_fuzz_job(const protocol::Job& first_job, const Emit& emit);

}  // namespace warpdiff::harness
