// A CommandList as part of a message between processes. nlohmann::json finds these two functions by their names.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "results/commands/command_list.hpp"

namespace warpdiff {

void to_json(nlohmann::json& json, const CommandList& commands);
void from_json(const nlohmann::json& json, CommandList& commands);

}  // namespace warpdiff
