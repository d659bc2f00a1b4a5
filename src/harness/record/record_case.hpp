// Runs a case for triage or export, and records its commands and comparisons.
#pragma once

#include "harness/run/devices.hpp"
#include "input/format/seed.hpp"

namespace warpdiff::harness {

// Runs the input once, exactly as the plan says, and confirms nothing. It must be the process's only case.
std::pair<CaseResult, protocol::Recording> record_case(Devices& devices, const Target& target, const input::Seed& seed,
                                                       const protocol::RecordingPlan& plan);

}  // namespace warpdiff::harness
