#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::exporting {

enum class Form : std::uint8_t { program, gtest };

// Writes a reproducer of the one input that `paths` name. An empty `output` is named after the finding.
void export_input(tool::CommandContext& command, const std::vector<std::string>& paths, Form form, fs::path output);

}  // namespace warpdiff::exporting
