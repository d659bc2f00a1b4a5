#pragma once

#include "results/findings/reproducer.hpp"
#include "support/files.hpp"

namespace warpdiff::exporting {

// A GoogleTest file that holds the reproducer's input, and passes if `warpdiff replay` passes that input on `program`.
// Without `has_finding`, the input passes today and the reproducer's finding is empty. `replay_options` are further
// options for that command, separated by spaces.
std::string gtest_source(const Reproducer& reproducer, bool has_finding, const fs::path& program,
                         const std::string& replay_options);

}  // namespace warpdiff::exporting
