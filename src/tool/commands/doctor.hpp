#pragma once

namespace warpdiff::tool {

// Prints a line for each part of the toolchain, with the remedy for what is amiss. Throws an Error if programs cannot
// be built or run. That there is no GPU is only a note.
void run_doctor();

}  // namespace warpdiff::tool
