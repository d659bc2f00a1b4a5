#include "harness/libfuzzer/children.hpp"

#include <fstream>

#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::harness {
namespace {

constexpr const char* kErrorsVariable = "WARPDIFF_PARENT_ERRORS";

}  // namespace

Children::Children(const CommandLine& command_line) {
  for (const std::string& argument : command_line.arguments()) {
    if (argument.find_first_of(" \t\n'\"\\$`&|;<>()*?") == std::string::npos) continue;
    throw Error("libFuzzer starts its child processes through a shell, which would misread {}: use a plainer path",
                quote(argument));
  }
  setenv(kErrorsVariable, errors_.path().c_str(),
         /*replace=*/0);  // a child that merges must not take its parent's place
}

std::string Children::first_error() const {
  std::ifstream stream(errors_.path());
  std::string error;
  std::getline(stream, error);
  return error;
}

void Children::tell_parent(const std::string& error) {
  const std::string path = environment(kErrorsVariable);
  if (!path.empty()) std::ofstream(path, std::ios::app) << error << '\n';
}

}  // namespace warpdiff::harness
