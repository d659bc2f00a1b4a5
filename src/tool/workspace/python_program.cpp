#include "tool/workspace/python_program.hpp"

#include <unistd.h>

#include <sstream>

#include "support/error.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace warpdiff::tool {
namespace {

// Python would look for modules in the working folder first, where a file of the user's could pass for the package.
std::string python_statements(std::string_view rest) {
  return fmt::format("import sys; sys.path[:] = filter(None, sys.path); {}", rest);
}

bool can_execute(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0;
}

}  // namespace

fs::path find_python() {
  const std::string chosen = environment("WARPDIFF_PYTHON");
  const std::string name = chosen.empty() ? "python3" : chosen;
  // A link is not resolved, since the interpreter of a virtual environment is one.
  if (name.find('/') != std::string::npos) {
    if (can_execute(name)) return fs::absolute(name);
  } else {
    std::istringstream folders(environment("PATH"));
    for (std::string folder; std::getline(folders, folder, ':');) {
      if (can_execute(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
    }
  }
  if (chosen.empty()) throw Error("a .py file needs Python, and python3 is not on the PATH: set WARPDIFF_PYTHON");
  throw Error("WARPDIFF_PYTHON is {}, which is not a program", quote(chosen));
}

void require_python(const fs::path& program) {
  if (!fs::is_regular_file(program)) throw Error("cannot read {}: it is not a file", program.string());
  const fs::path python = find_python();
  const Captured ran = run_captured({python, "-c", python_statements("import warpdiff._engine")});
  if (ran.end.succeeded()) return;
  const std::string_view output = trim(ran.output);
  throw Error("{} cannot import the warpdiff package ({}): install that with pip, or set WARPDIFF_PYTHON",
              python.string(), output.empty() ? "it " + ran.end.describe() : output.substr(output.rfind('\n') + 1));
}

void exec_python_program(const fs::path& program, const std::string& argument) {
  // Otherwise the order of a set of strings would differ between processes, and with it perhaps that of the draws.
  setenv("PYTHONHASHSEED", "0", /*replace=*/0);
  exec({find_python(), "-u", "-c", python_statements("from warpdiff._worker import main; main()"), program, argument});
}

}  // namespace warpdiff::tool
