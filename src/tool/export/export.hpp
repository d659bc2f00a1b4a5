#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::exporting {

enum class Form : std::uint8_t { program, gtest };

// Writes a stand-alone program or a test for the one input that `paths` name. If `output` is empty, the file is named
// after the finding.
void export_input(tool::CommandContext& context, const std::vector<std::string>& paths, Form form, fs::path output);

}  // namespace warpdiff::exporting
