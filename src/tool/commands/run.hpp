#pragma once

#include "tool/workspace/command_context.hpp"

namespace warpdiff::tool {

struct WholeProgram {
  fs::path executable;
  std::string name;  // what the user calls it
  std::vector<std::string> arguments;
  fs::path shared_runtime;  // warpdiff's stand-in for libcudart.so, should the program need it
};

// Runs a program that has a main of its own, on the simulator.
void run(const WholeProgram& program, const Options& options, report::Results& results);

}  // namespace warpdiff::tool
