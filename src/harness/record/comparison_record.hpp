#pragma once

#include "harness/record/command_recorder.hpp"
#include "harness/target/compare.hpp"

namespace warpdiff::harness {

// Records a comparison with the indices of its wrong elements, and with what last wrote the first of them. For a
// comparison that passed, it looks up the writer of the `traced` component instead.
protocol::ComparisonRecord record_of(const Comparison& comparison, const Criterion& criterion,
                                     const Difference* difference, CommandRecorder& commands,
                                     std::optional<std::uint64_t> traced);

}  // namespace warpdiff::harness
