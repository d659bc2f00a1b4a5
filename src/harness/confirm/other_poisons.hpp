// Whether uninitialised data changes a case's outcome is settled by trying: the case runs again with other poisons.
#pragma once

#include <functional>

#include "harness/confirm/examination.hpp"

namespace warpdiff::harness {

// For a run on the simulator that may depend on its poison. If another poison ends otherwise, the suspected load
// becomes the finding in place of the mismatch. Without a suspect, an element that was never written becomes one.
void try_other_poisons(Examination& examination, const std::function<Examination(const input::Input&)>& run);

}  // namespace warpdiff::harness
