// Finds out whether uninitialised data changes a case's result, by running the case again with other poisons.
#pragma once

#include <functional>

#include "results/case_result.hpp"

namespace warpdiff::harness {

// Takes a result from the simulator, and does nothing unless it `may_depend_on_poison`. If the case ends differently
// under another poison, the suspected load is reported in place of the failure that it caused. If the case fails only
// under another poison and no load is suspected, as with an output that nothing wrote, that failure itself is reported.
void try_other_poisons(CaseResult& result, const std::function<CaseResult(const input::Input&)>& run);

}  // namespace warpdiff::harness
