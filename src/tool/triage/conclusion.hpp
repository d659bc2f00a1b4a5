// From the runs of a bug to a verdict on what is at fault, and the evidence in words.
#pragma once

#include "tool/triage/triage_run.hpp"

namespace warpdiff::diagnosis {

Conclusion find_cause(const Finding& bug, std::span<const TriageRun> runs);
std::vector<VariantSummary> tabulate(const Finding& bug, std::span<const TriageRun> runs);

// "results[3] was last written by block 0, thread 3 of scan<<<1, 256>>>, at kernels/scan.cu:40". May be empty.
std::string describe_writer(const Explanation& explanation);

// "4 of 260 elements are wrong: the last partial block…". Empty if that is not known.
std::string describe_wrong(const Explanation& explanation);

}  // namespace warpdiff::diagnosis
