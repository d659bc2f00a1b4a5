#pragma once

namespace warpdiff::harness {

// Does the one job that the warpdiff tool sends.
[[noreturn]] void run_worker();

}  // namespace warpdiff::harness
