#pragma once

#include "campaign/fuzz.hpp"

namespace warpdiff::cli {

struct Arguments {
  enum class Command : std::uint8_t { fuzz, replay, show, shrink, list, build, run };

  Command command = Command::list;
  std::string program;
  std::vector<std::string> paths;  // inputs, or sources to build
  std::string output;
  std::vector<std::string> passed_on;  // what follows --: nvcc's flags, or the program's arguments
  campaign::Options options;
  campaign::FuzzOptions fuzz;
};

// Empty if help or the version was asked for, and has been printed. Throws an Error for a mistake.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

}  // namespace warpdiff::cli
