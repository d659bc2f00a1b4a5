#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

// Prints the values of each input.
void show(CommandContext& context, const std::vector<std::string>& paths);

}  // namespace warpdiff::tool
