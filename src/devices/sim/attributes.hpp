#pragma once

#include <driver_types.h>

namespace warpdiff::sim {

// A device attribute of the simulated GPU. That is a very small GPU of the given architecture, which reports none of
// the features that the simulator lacks.
int simulated_attribute(cudaDeviceAttr which, unsigned architecture);

}  // namespace warpdiff::sim
