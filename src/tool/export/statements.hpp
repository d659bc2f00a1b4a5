// Turns the commands of a recorded run into the statements of an exported `main`.
#pragma once

#include <set>

#include "input/values/input.hpp"
#include "results/recording/recording.hpp"

namespace warpdiff::exporting {

// The name of the variable that holds the bytes of the Download at that position in the command log.
std::string download_name(std::size_t position);

// The statements expect the variables `module0`, `module1` and so on. Only a Download whose position is in
// `kept_downloads` gets a variable. `input` supplies the element types of uploaded data. Without `fills_poison`, new
// memory is left as CUDA returns it.
std::string statements_for(const protocol::CommandLog& command_log, const input::Input& input,
                           const std::set<std::size_t>& kept_downloads, bool fills_poison);

}  // namespace warpdiff::exporting
