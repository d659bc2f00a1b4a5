// A search's workers report only edges, since they may be dying. One more process then reads the PTX for all of them.
#pragma once

#include "harness/worker/events.hpp"

namespace warpdiff::harness {

// Of the kernels that this process has run. Unless `searched_as_shipped`, a case that ran so has also run counted.
std::vector<protocol::Footprint> gather_footprints(Devices& devices, bool searched_as_shipped);

// Emits the coverage of every kernel of the program. It needs no device.
void run_coverage_job(const protocol::Job& job, const Emit& emit);

}  // namespace warpdiff::harness
