// Turns the commands of a recorded run into the statements of an exported `main`.
#pragma once

#include <set>

#include "input/values/input.hpp"
#include "results/recording/recording.hpp"

namespace warpdiff::exporting {

// The name of the variable that holds the bytes of the Download at that position in the command log.
std::string download_name(std::size_t position);

struct StatementOptions {
  std::set<std::size_t> kept_downloads;  // the positions of the Download commands that get a variable
  bool fills_poison = true;              // or else new memory is left as CUDA returns it
  const Extent* read_at_end = nullptr;   // an allocation that is downloaded last, into the variable `storage`
};

// The statements expect the variables `module0`, `module1` and so on. `input` supplies the element types of uploaded
// data.
std::string statements_for(const protocol::CommandLog& command_log, const input::Input& input,
                           const StatementOptions& options);

}  // namespace warpdiff::exporting
