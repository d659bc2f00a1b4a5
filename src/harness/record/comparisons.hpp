#pragma once

#include "harness/record/command_recorder.hpp"
#include "harness/target/compare.hpp"

namespace warpdiff::harness {

// With every element that is wrong, and what wrote the first, or else the `traced` component.
protocol::ComparisonRecord record_of(const Comparison& comparison, const Standard& standard,
                                     const Difference* difference, CommandRecorder& commands,
                                     std::optional<std::uint64_t> traced);

}  // namespace warpdiff::harness
