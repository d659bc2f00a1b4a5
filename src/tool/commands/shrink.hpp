#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

// Shrinks each input's findings into the output folder. If `copy` is not empty, the shrunk input is written there too.
void shrink(CommandContext& context, const std::vector<std::string>& paths, const fs::path& copy);

}  // namespace warpdiff::tool
