// `warpdiff doctor`.
#pragma once

namespace warpdiff::tool {

// Prints a line for each part of the toolchain, and says how to fix each problem. Throws an Error if programs cannot be
// built or run. A missing GPU is not an error.
void run_doctor();

}  // namespace warpdiff::tool
