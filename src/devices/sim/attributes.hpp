#pragma once

#include <driver_types.h>

namespace warpdiff::sim {

// Of the GPU that the simulator poses as: a very small one of that architecture, without the features that it lacks.
int posed_attribute(cudaDeviceAttr which, unsigned architecture);

}  // namespace warpdiff::sim
