// A search's workers report only edges, since they may be about to die. One more process then reads the PTX, and maps
// the edges of all of them to source lines.
#pragma once

#include "harness/worker/emit.hpp"

namespace warpdiff::harness {

// The edges of the kernels that this process has run. Unless `searched_as_shipped`, every case that ran as shipped has
// also run with its edges counted.
std::vector<protocol::TakenEdges> gather_edges(Devices& devices, bool searched_as_shipped);

// Emits the coverage of every kernel of the program. It needs no device.
void run_coverage_job(const protocol::CoverageJob& job, const Emit& emit);

}  // namespace warpdiff::harness
