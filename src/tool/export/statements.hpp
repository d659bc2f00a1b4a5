#pragma once

#include "input/values/input.hpp"
#include "results/recording/recording.hpp"

namespace warpdiff::exporting {

// The variable that holds what the command at that position downloaded.
std::string download_name(std::size_t position);

// Statements that repeat the transcript, given `module0`, `module1` and so on. Only the downloads in `kept` get a
// variable. `input` tells the types of what is uploaded. Without `poisons`, new memory is left as CUDA gives it.
std::string statements_for(const protocol::Transcript& transcript, const input::Input& input,
                           const std::set<std::size_t>& kept, bool poisons);

}  // namespace warpdiff::exporting
