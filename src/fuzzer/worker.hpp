#pragma once

namespace warpdiff::fuzzer {

// Does the one job that the warpdiff tool sends.
[[noreturn]] void run_worker();

}  // namespace warpdiff::fuzzer
