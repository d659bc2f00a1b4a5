#pragma once

#include "results/findings/reproducer.hpp"
#include "results/recording/recording.hpp"

namespace warpdiff::exporting {

// A CUDA program that needs nothing of warpdiff, repeats the recorded run, and shows the finding. `file_name` goes
// into its instructions. Throws an Error if the run left nothing to judge by.
std::string program_source(const Reproducer& reproducer, const protocol::Recording& recording,
                           const std::string& file_name);

}  // namespace warpdiff::exporting
