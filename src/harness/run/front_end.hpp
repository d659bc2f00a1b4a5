// What the harness must know of a program whose targets are written in another language, such as Python. The process
// is then that language's interpreter, and warpdiff is a library in it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/findings/finding.hpp"
#include "results/settings.hpp"

namespace warpdiff::harness {

struct FrontEnd {
  // Starts the program again. The worker's flags follow it.
  std::vector<std::string> command;

  // Runs the user's file, which registers its targets. It is called once, before the first job that needs them, since
  // the file may ask which device it has. Throws an Error if that fails.
  std::function<void(const Settings&, bool will_run_cases)> load_targets;

  // For the watchdog's thread, once a signal has stopped a case: gives the finding the interpreter's own stack.
  std::function<void(Finding&)> add_stack;
};

// Null in a C++ program. It is global, as the registered targets are.
inline constinit const FrontEnd* front_end = nullptr;

}  // namespace warpdiff::harness
