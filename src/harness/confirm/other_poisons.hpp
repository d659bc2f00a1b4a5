// Whether uninitialised data changes a case's result is settled by trying: the case runs again with other poisons.
#pragma once

#include <functional>

#include "results/case_result.hpp"

namespace warpdiff::harness {

// For a run on the simulator that may depend on its poison. If another poison ends otherwise, the suspected load
// becomes the finding in place of the mismatch. Without a suspect, an element that was never written becomes one.
void try_other_poisons(CaseResult& result, const std::function<CaseResult(const input::Input&)>& run);

}  // namespace warpdiff::harness
