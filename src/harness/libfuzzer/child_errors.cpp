#include "harness/libfuzzer/child_errors.hpp"

#include <fstream>

#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

constexpr const char* kErrorsVariable = "WARPDIFF_PARENT_ERRORS";

}  // namespace

ChildErrors::ChildErrors(const CommandLine& command_line) {
  for (const std::string& argument : command_line.arguments()) {
    if (argument.find_first_of(" \t\n'\"\\$`&|;<>()*?") == std::string::npos) continue;
    throw Error("libFuzzer starts its child processes through a shell, which would misread {}: use a plainer path",
                quote(argument));
  }
  // A child that starts children of its own, to merge, must leave the variable naming its parent's file.
  setenv(kErrorsVariable, errors_.path().c_str(), /*replace=*/0);
}

std::string ChildErrors::first_error() const {
  std::ifstream stream(errors_.path());
  std::string error;
  std::getline(stream, error);
  return error;
}

void ChildErrors::tell_parent(const std::string& error) {
  const std::string path = environment(kErrorsVariable);
  if (!path.empty()) std::ofstream(path, std::ios::app) << error << '\n';
}

}  // namespace warpdiff::harness
